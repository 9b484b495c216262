//! What the compiler says about each misuse. After a change, run with `TRYBUILD=overwrite` and read the diff.

use std::fs;

#[test]
fn each_misuse_has_its_message() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}

/// With `rust-src` installed the compiler quotes the standard library, and without it does not.
#[test]
fn no_message_depends_on_the_standard_librarys_source() {
    let files = fs::read_dir("tests/ui")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let messages: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|it| it == "stderr"))
        .collect();
    assert!(messages.len() >= 40);
    for path in messages {
        assert!(
            !fs::read_to_string(&path).unwrap().contains("$RUST"),
            "{}",
            path.display()
        );
    }
}
