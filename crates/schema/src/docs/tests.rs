use super::{prose, take_arguments, unlink};

fn unlinked(text: &str) -> String {
    unlink(text, &|path| {
        path.ends_with("balance").then(|| "ledger_total".to_owned())
    })
}

#[test]
fn a_link_to_an_item_becomes_its_text() {
    for (written, shown) in [
        ("See [`ids`](crate::ids).", "See `ids`."),
        (
            "A [`Vec<T>`], a [Zone] or [`fn@parse`].",
            "A `Vec<T>`, a Zone or `parse`.",
        ),
        ("Use [the\nparser][crate::parse()].", "Use the\nparser."),
        (
            "Use [it] or [`a`][].\n\n[it]: super::it\n",
            "Use it or `a`.",
        ),
        ("See [`balance`](Self::balance).", "See `ledger_total`."),
        (
            "See [`Self::balance()`] or [balance].",
            "See `ledger_total` or ledger_total.",
        ),
        (
            "See [the sum](Self::balance).",
            "See the sum (`ledger_total`).",
        ),
    ] {
        assert_eq!(unlinked(written), shown);
    }
}

#[test]
fn other_brackets_stay() {
    for text in [
        "A [site](https://example.com/a_(b)), [mail](mailto:a@example.com) or [file](README.md).",
        "In [0, 1], [optional], [1], [x], [TODO], lines[i][Zone], `[Zone]` or #[Attr].",
        "See [Docs].\n\n[Docs]: https://example.com",
        "```json\n[Zone]\n```",
    ] {
        assert_eq!(unlinked(text), text);
    }
}

#[test]
fn only_what_is_for_rust_callers_is_left_out() {
    let written = "Adds.\n\n# Examples\n\n```\n# use calc::add;\nassert_eq!(add(1, 2), 3);\n```\n\n\
                   # Panics\n\nOn overflow.\n\n## Why\n\nBecause.\n\n# Errors\n\nNone.\n\n\
                   ~~~no_run\nmain()\n~~~\n\nLast.\n\n# Safety\n\nSound.";
    assert_eq!(prose(written), "Adds.\n\n# Errors\n\nNone.\n\nLast.");
    for kept in [
        "# Examples\n\n```json\n{\"a\": 1}\n```",
        "Such as:\n```\n# Panics\nINSERT INTO t VALUES (1);\n```\nThat is all.",
        "#1 is first.\n\n\n# Safety valves\n\nOpen them.",
    ] {
        assert_eq!(prose(kept), kept);
    }
}

#[test]
fn a_list_of_arguments_is_handed_out() {
    let written = "Moves.\n\n# Arguments\n\n* `from` - Where it is,\n  at present.\n\n  Or was.\n- to: The goal.\n\
                   * **other** – Unknown.\n\n# Notes\n\n* `from` - Stays.";
    let mut taken = Vec::new();
    let rest = take_arguments(written, &mut |name, text| {
        taken.push(format!("{name}={text}"));
        name != "other"
    });
    assert_eq!(
        taken,
        [
            "from=Where it is,\nat present.\n\nOr was.",
            "to=The goal.",
            "other=Unknown."
        ]
    );
    assert_eq!(
        rest,
        "Moves.\n\n# Arguments\n\n* **other** – Unknown.\n\n# Notes\n\n* `from` - Stays."
    );
    assert_eq!(
        take_arguments("Moves.\n\n# Args:\n1. `a`: One.", &mut |_, _| true),
        "Moves."
    );
}

#[test]
fn noise_never_panics_and_loses_no_plain_word() {
    let pieces = [
        "[", "]", "(", ")", "`", "```text", "\n", "\n\n", "# ", "* ", ": ", "::", "@", "é", " 42 ",
        "\\",
    ];
    let mut random = fastrand::Rng::with_seed(13);
    for _ in 0..20_000 {
        let text: String = (0..random.usize(..14))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        let shown = unlinked(&take_arguments(&prose(&text), &mut |_, _| true));
        assert!(
            text.contains('@') || shown.matches("42").count() == text.matches("42").count(),
            "{text:?} became {shown:?}"
        );
    }
}
