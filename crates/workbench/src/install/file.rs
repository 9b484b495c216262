//! Reads a client's settings file, and replaces it in one step.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::clients::Client;
use super::edit::Entry;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Puts `entry` into `file`, which need not exist, and returns whether it needed changing.
/// The error is the reason that the file was left as it is.
pub fn update(file: &Path, client: Client, entry: &Entry) -> Result<bool, String> {
    let before = match fs::read_to_string(file) {
        Ok(text) => text,
        Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
        Err(error) => return Err(format!("it cannot be read: {error}")),
    };
    let after = entry.put_into(&before, client)?;
    if after != before {
        replace(file, &after).map_err(|error| format!("it cannot be written: {error}"))?;
    }
    Ok(after != before)
}

/// A reader sees the old contents or the new, never a part. Permissions stay, and a symbolic link stays a link.
fn replace(path: &Path, contents: &str) -> io::Result<()> {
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
    let directory = target.parent().unwrap_or(&target);
    fs::create_dir_all(directory)?;
    // Only its owner can read a new temporary file, which suits settings that hold API keys.
    let mut draft = NamedTempFile::new_in(directory)?;
    draft.write_all(contents.as_bytes())?;
    if let Some(original) = original {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Under sudo the file must not pass to root. For anyone else a refusal does no harm.
            let _ = fchown(&draft, Some(original.uid()), Some(original.gid()));
        }
        draft.as_file().set_permissions(original.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    Ok(())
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
