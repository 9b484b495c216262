//! Replaces a file's contents in one step.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

const MAX_LINKS: usize = 40;

/// A reader sees the old contents or the new, never a part. Permissions stay, and a symbolic link stays a link.
pub(super) fn replace(path: &Path, contents: &str) -> io::Result<()> {
    let target = follow_links(path)?;
    let original = fs::metadata(&target).ok();
    if original
        .as_ref()
        .is_some_and(|original| original.permissions().readonly())
    {
        return Err(io::Error::new(
            io::ErrorKind::PermissionDenied,
            "the file is read-only",
        ));
    }
    if let Some(directory) = target.parent() {
        fs::create_dir_all(directory)?;
    }
    let draft = target.with_added_extension(format!("{}.tmp", std::process::id()));
    let file = create_private(&draft)?;
    let outcome =
        fill(file, contents, original.as_ref()).and_then(|()| fs::rename(&draft, &target));
    if outcome.is_err() {
        // The first error is the one worth reporting.
        let _ = fs::remove_file(&draft);
    }
    outcome
}

/// Unlike `canonicalize`, this works when the last link's target is yet to be made.
fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else {
            return Ok(path);
        };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Clients' settings hold API keys.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

fn fill(mut file: File, contents: &str, original: Option<&Metadata>) -> io::Result<()> {
    file.write_all(contents.as_bytes())?;
    if let Some(original) = original {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // This matters under sudo, where it works. Anyone else owns the file already.
            let _ = fchown(&file, Some(original.uid()), Some(original.gid()));
        }
        file.set_permissions(original.permissions())?;
    }
    file.sync_all()
}
