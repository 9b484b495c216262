//! Reads and checks a folder of Agent Skills, for `skills!` and for a server at run time.

use std::path::{Path, PathBuf};

use saphyr::{LoadableYamlNode, Scalar, Yaml};
use serde_json::Value;
use walkdir::WalkDir;

/// The file that makes a folder a skill.
pub const MANIFEST: &str = "SKILL.md";
/// What every host must accept of one skill.
const MOST_FILES: usize = 512;
const MOST_BYTES: u64 = 16 << 20;

/// A file of a skill.
#[derive(Debug)]
pub struct File {
    /// Its path in a URI, from the skill's outermost folder on.
    pub path: String,
    /// Where it is on disk.
    pub location: PathBuf,
}

/// The files of the skills in `folder`, which may be one skill itself, in order. Hidden files are left out.
pub fn files(folder: &Path) -> Result<Vec<File>, String> {
    let cannot_read = |error: &dyn std::fmt::Display| {
        format!("cannot read the skills in {}: {error}", folder.display())
    };
    let root = folder.canonicalize().map_err(|error| cannot_read(&error))?;
    let base = root
        .parent()
        .filter(|_| root.join(MANIFEST).is_file())
        .unwrap_or(&root);
    let walk = WalkDir::new(&root)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    }) {
        let entry = entry.map_err(|error| cannot_read(&error))?;
        let mut folders = entry.path().ancestors().skip(1).take(entry.depth());
        if !entry.file_type().is_file() || !folders.any(|folder| folder.join(MANIFEST).is_file()) {
            continue;
        }
        let shown = entry.path().display();
        if !entry
            .path()
            .canonicalize()
            .is_ok_and(|target| target.starts_with(&root))
        {
            return Err(format!(
                "{shown} is a link that leads out of the folder; copy the file in, if clients may read it"
            ));
        }
        let segments: Option<Vec<_>> = entry
            .path()
            .strip_prefix(base)
            .iter()
            .flat_map(|path| path.iter())
            .map(|name| name.to_str())
            .collect();
        let path = segments
            .ok_or_else(|| format!("the name of {shown} is not Unicode"))?
            .join("/");
        let size = entry.metadata().map_err(|error| cannot_read(&error))?.len();
        files.push((
            File {
                path,
                location: entry.into_path(),
            },
            size,
        ));
    }
    for skill in files.iter().filter_map(|(file, _)| folder_of(&file.path)) {
        let sizes = files
            .iter()
            .filter(|(file, _)| is_inside(&file.path, skill))
            .map(|(_, size)| *size);
        if sizes.clone().count() > MOST_FILES || sizes.sum::<u64>() > MOST_BYTES {
            return Err(format!(
                "the skill {skill} has more than {MOST_FILES} files or 16 MiB, which hosts need not load"
            ));
        }
    }
    if files.is_empty() {
        return Err(format!(
            "there is no skill in {}: each is a folder with a {MANIFEST}",
            folder.display()
        ));
    }
    Ok(files.into_iter().map(|(file, _)| file).collect())
}

/// The skill's folder, if this is the path or URI of a manifest.
pub fn folder_of(path: &str) -> Option<&str> {
    path.strip_suffix(MANIFEST)?.strip_suffix('/')
}

/// Whether a path or URI lies below that of a folder.
pub fn is_inside(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder)
        .is_some_and(|rest| rest.starts_with('/'))
}

/// The checked front matter of the manifest at `path`, as a JSON object.
pub fn front_matter(path: &str, bytes: &[u8]) -> Result<Value, String> {
    let folder = path.rsplit('/').nth(1).unwrap_or_default();
    read(bytes)
        .and_then(|fields| check(&fields, folder).map(|()| fields))
        .map_err(|why| format!("{path}: {why}"))
}

fn read(bytes: &[u8]) -> Result<Value, String> {
    let text = str::from_utf8(bytes)
        .map_err(|_| "it is not UTF-8; save it as that")?
        .trim_start_matches('\u{feff}');
    let mut lines = text.split_inclusive('\n');
    let is_fence = |line: &str| line.trim_end() == "---";
    let opening = lines
        .next()
        .filter(|line| is_fence(line))
        .ok_or("it must begin with front matter: `---`, `name: …`, `description: …` and `---`")?;
    let end = opening.len()
        + lines
            .take_while(|line| !is_fence(line))
            .map(str::len)
            .sum::<usize>();
    if end == text.len() {
        return Err("its front matter has no closing `---`".to_owned());
    }
    // With the opening line, so that an error's line is the file's.
    let documents = Yaml::load_from_str(&text[..end])
        .map_err(|error| format!("its front matter is not YAML: {error}"))?;
    documents.first().map_or(Ok(Value::Null), to_json)
}

fn to_json(yaml: &Yaml<'_>) -> Result<Value, String> {
    Ok(match yaml {
        Yaml::Value(Scalar::Null) => Value::Null,
        Yaml::Value(Scalar::Boolean(value)) => (*value).into(),
        Yaml::Value(Scalar::Integer(number)) => (*number).into(),
        Yaml::Value(Scalar::FloatingPoint(number)) if number.is_finite() => number.0.into(),
        Yaml::Value(Scalar::String(text)) => (&**text).into(),
        Yaml::Sequence(items) => items.iter().map(to_json).collect::<Result<_, _>>()?,
        Yaml::Mapping(members) => {
            let member = |(key, value): (&Yaml<'_>, _)| {
                Ok((
                    key.as_str()
                        .ok_or("a key in its front matter is not text; put it in quotes")?
                        .to_owned(),
                    to_json(value)?,
                ))
            };
            Value::Object(members.iter().map(member).collect::<Result<_, String>>()?)
        }
        _ => return Err("its front matter has a value that JSON cannot hold".to_owned()),
    })
}

fn check(fields: &Value, folder: &str) -> Result<(), String> {
    let text = |key: &str, longest: usize| {
        let text = fields[key]
            .as_str()
            .filter(|text| !text.trim().is_empty() && text.chars().count() <= longest);
        text.ok_or_else(|| {
            format!("its front matter needs `{key}` as text of 1 to {longest} characters")
        })
    };
    let name = text("name", 64)?;
    text("description", 1024)?;
    if fields.get("compatibility").is_some() {
        text("compatibility", 500)?;
    }
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    if !name.split('-').all(is_word) {
        Err(format!(
            "the name `{name}` must be lower-case letters and digits, with single hyphens between them"
        ))
    } else if name != folder {
        Err(format!(
            "the name `{name}` must be that of its folder, `{folder}`"
        ))
    } else if fields.get("metadata").is_some_and(|metadata| {
        !metadata
            .as_object()
            .is_some_and(|all| all.values().all(Value::is_string))
    }) {
        Err("`metadata` must map keys to text; put numbers in quotes".to_owned())
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CLEAN: &str = "---\nname: count\ndescription: >\n  Count the\n  café's shelves.\nmetadata: {version: '1.0'}\ntags: [1, true]\n---\n# Count\n---\n";

    #[test]
    fn a_file_from_windows_reads_like_a_clean_one() {
        let expected = json!({"name": "count", "description": "Count the café's shelves.\n", "metadata": {"version": "1.0"}, "tags": [1, true]});
        for text in [
            CLEAN.to_owned(),
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
            CLEAN.replace("---\n", "--- \n"),
            CLEAN.replace("\n# Count\n---\n", ""),
        ] {
            assert_eq!(
                front_matter("a/count/SKILL.md", text.as_bytes()).unwrap(),
                expected,
                "{text:?}"
            );
        }
    }

    #[test]
    fn each_mistake_is_named() {
        for (from, to, complaint) in [
            ("---\nname", "name", "must begin with"),
            ("\n---\n# Count\n---", "", "no closing"),
            ("name: count", "name: a: b", "not YAML"),
            ("name: count", "name: Count", "lower-case"),
            ("name: count", "name: recount", "its folder"),
            ("description", "summary", "`description`"),
            ("'1.0'", "1.0", "in quotes"),
        ] {
            let error =
                front_matter("count/SKILL.md", CLEAN.replace(from, to).as_bytes()).unwrap_err();
            assert!(
                error.starts_with("count/SKILL.md: ") && error.contains(complaint),
                "{error}"
            );
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_has_its_name() {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..3000 {
            let mut bytes = CLEAN.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                bytes[random.usize(..CLEAN.len())] =
                    random.choice(*b"-\n\r :[{&*!'\"#\xff").unwrap();
            }
            assert!(
                front_matter("count/SKILL.md", &bytes)
                    .map_or(true, |fields| fields["name"] == "count")
            );
        }
    }

    #[test]
    fn only_the_visible_files_of_skills_are_taken() {
        let folder = tempfile::tempdir().unwrap();
        for path in [
            "README.md",
            "team/count/SKILL.md",
            "team/count/.env",
            "team/count/forms/a.txt",
        ] {
            let path = folder.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        let paths = |inner| {
            files(&folder.path().join(inner))
                .map(|all| Vec::from_iter(all.into_iter().map(|file| file.path)))
        };
        assert_eq!(
            paths("").unwrap(),
            ["team/count/SKILL.md", "team/count/forms/a.txt"]
        );
        assert_eq!(
            paths("team/count").unwrap(),
            ["count/SKILL.md", "count/forms/a.txt"]
        );
        assert!(paths("team/count/forms").unwrap_err().contains("no skill"));
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(
                folder.path().join("README.md"),
                folder.path().join("team/count/link"),
            )
            .unwrap();
            assert!(paths("team").unwrap_err().contains("leads out"));
        }
    }
}
