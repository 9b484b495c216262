//! The syntax of a template.

use super::normalize::{normalize, normalize_escapes};

#[derive(Clone, Debug)]
pub(super) enum Part {
    /// Normalised text.
    Literal(String),
    Expression(Expression),
}

#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub(super) operator: Operator,
    pub(super) variables: Vec<Variable>,
}

#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub(super) name: String,
    /// `{name*}`
    pub(super) explode: bool,
    /// `{name:3}`
    pub(super) prefix: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Simple,
    Reserved,
    Fragment,
    Label,
    Segment,
    Parameter,
    Query,
    Continuation,
}

impl Operator {
    /// What stands between two values.
    pub(super) fn separator(self) -> char {
        match self {
            Self::Simple | Self::Reserved | Self::Fragment => ',',
            Self::Label => '.',
            Self::Segment => '/',
            Self::Parameter => ';',
            Self::Query | Self::Continuation => '&',
        }
    }

    /// Whether values come as `name=value`.
    pub(super) fn is_named(self) -> bool {
        matches!(self, Self::Parameter | Self::Query | Self::Continuation)
    }

    /// Whether a URI may leave the whole expression out.
    pub(super) fn is_optional(self) -> bool {
        !matches!(self, Self::Simple | Self::Reserved)
    }
}

pub(super) fn parts(template: &str) -> Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    let mut rest = template;
    while !rest.is_empty() {
        let (literal, tail) = rest.split_at(rest.find(['{', '}']).unwrap_or(rest.len()));
        if !literal.is_empty() {
            let normal = if parts.is_empty() {
                normalize(literal)
            } else {
                normalize_escapes(literal)
            };
            parts.push(Part::Literal(normal.into_owned()));
        }
        if tail.is_empty() {
            break;
        }
        let body;
        (body, rest) = tail
            .strip_prefix('{')
            .ok_or("a `}` has no `{`")?
            .split_once('}')
            .ok_or("a `{` has no `}`")?;
        parts.push(Part::Expression(expression(body)?));
    }
    Ok(parts)
}

fn expression(body: &str) -> Result<Expression, String> {
    let operator = match body.chars().next() {
        Some('+') => Operator::Reserved,
        Some('#') => Operator::Fragment,
        Some('.') => Operator::Label,
        Some('/') => Operator::Segment,
        Some(';') => Operator::Parameter,
        Some('?') => Operator::Query,
        Some('&') => Operator::Continuation,
        _ => Operator::Simple,
    };
    let variables = body[usize::from(operator != Operator::Simple)..]
        .split(',')
        .map(variable);
    let variables = variables
        .collect::<Result<_, _>>()
        .map_err(|reason| format!("in `{{{body}}}`, {reason}"))?;
    Ok(Expression {
        operator,
        variables,
    })
}

fn variable(text: &str) -> Result<Variable, String> {
    let (name, explode, prefix) = match (text.split_once(':'), text.strip_suffix('*')) {
        (Some((name, length)), _) => {
            let length = length
                .parse()
                .ok()
                .filter(|n| (1..10_000).contains(n) && !length.starts_with(['0', '+']));
            (
                name,
                false,
                Some(length.ok_or("the length after `:` must be from 1 to 9999")?),
            )
        }
        (None, Some(name)) => (name, true, None),
        (None, None) => (text, false, None),
    };
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_alphanumeric() || c == '_' || c == '%')
    };
    if !name.split('.').all(is_word) {
        return Err("a variable needs a name of letters, digits and `_`".to_owned());
    }
    Ok(Variable {
        name: name.to_owned(),
        explode,
        prefix,
    })
}
