//! Part of the unit tests of each crate that has fuzz checks.

use std::path::Path;

/// Runs `check` on the target's seeds, and on mutations of them.
pub(super) fn exercise(target: &str, check: fn(&[u8])) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|folder| folder.join("fuzz/seeds").join(target))
        .find(|folder| folder.is_dir())
        .expect("a folder of seeds");
    for entry in folder.read_dir().unwrap() {
        let seed = std::fs::read(entry.unwrap().path()).unwrap();
        check(&seed);
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut data = seed.clone();
            let (at, from) = (rng.usize(..seed.len()), rng.usize(..seed.len()));
            let (removed, copied) = (rng.usize(..3), rng.usize(..4));
            data.splice(
                at..seed.len().min(at + removed),
                seed[from..].iter().take(copied).copied(),
            );
            check(&data);
        }
    }
}
