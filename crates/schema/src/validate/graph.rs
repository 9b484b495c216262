//! What follows from how the nodes of a schema refer to each other.

use super::node::{Id, Node};

/// The longest chain of `$ref`s and unions that may apply to one value.
const LONGEST_CHAIN: usize = 64;
/// The most nodes that a simple one may lead to.
const FEW: usize = 12;

/// Refuses a schema whose check would not end, and marks the simple nodes.
pub(super) fn analyse(nodes: &mut [Node]) -> Result<(), String> {
    let mut heights = vec![None; nodes.len()];
    for id in 0..nodes.len() {
        height(nodes, id, LONGEST_CHAIN, &mut heights)
            .ok_or("the schema refers to itself without descending into the value, or chains too many references")?;
        nodes[id].simple = allowance_left(nodes, id, FEW).is_some();
    }
    Ok(())
}

/// The longest chain of in-place schemas below `id`, unless it exceeds `room`, as a cycle does.
fn height(nodes: &[Node], id: Id, room: usize, known: &mut [Option<usize>]) -> Option<usize> {
    if known[id].is_none() {
        let mut tallest = 0;
        for next in nodes[id].in_place() {
            tallest = tallest.max(1 + height(nodes, next, room.checked_sub(1)?, known)?);
        }
        known[id] = Some(tallest);
    }
    known[id].filter(|height| *height <= room)
}

/// What is left of `allowance` after visiting all that `id` leads to, if that is all simple.
fn allowance_left(nodes: &[Node], id: Id, allowance: usize) -> Option<usize> {
    let node = &nodes[id];
    if node.not.is_some()
        || node.condition.is_some()
        || node.unions.iter().any(|union| union.exclusive)
    {
        return None;
    }
    node.in_place()
        .try_fold(allowance.checked_sub(1)?, |left, next| {
            allowance_left(nodes, next, left)
        })
}
