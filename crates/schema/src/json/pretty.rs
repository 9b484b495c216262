//! Indents JSON without reading its numbers, so that each keeps its digits.

use super::raw::{Kind, RawJson};

impl RawJson<'_> {
    /// The text as serde_json's pretty printer lays it out.
    pub fn pretty(self) -> String {
        let mut out = String::new();
        self.indent(&mut out, 0);
        out
    }

    fn indent(self, out: &mut String, depth: usize) {
        // serde_json reads nothing deeper either.
        if !self.is_container() || depth > 127 {
            return out.push_str(self.as_str());
        }
        let (opener, closer) = if self.kind() == Kind::Array {
            ('[', ']')
        } else {
            ('{', '}')
        };
        let members = self
            .members()
            .map(|member| (Some(member.key), member.value));
        let mut separator = "";
        out.push(opener);
        for (key, value) in members.chain(self.items().map(|item| (None, item))) {
            out.extend([
                std::mem::replace(&mut separator, ","),
                "\n",
                &"  ".repeat(depth + 1),
            ]);
            out.extend(key.into_iter().flat_map(|key| [key.as_str(), ": "]));
            value.indent(out, depth + 1);
        }
        if !separator.is_empty() {
            out.extend(["\n", &"  ".repeat(depth)]);
        }
        out.push(closer);
    }
}

#[cfg(test)]
mod tests {
    use super::RawJson;

    #[test]
    fn the_layout_is_serde_jsons_and_the_digits_are_the_senders() {
        let value = serde_json::json!({"a": [1, {"b": "x,\"y"}, [], {}], "c": null});
        assert_eq!(
            RawJson::trusted(&value.to_string()).pretty(),
            format!("{value:#}")
        );
        assert_eq!(RawJson::trusted("[19.90]").pretty(), "[\n  19.90\n]");
    }
}
