//! `check`: lints the catalogue, and compares it with a saved one.

mod changes;
mod finding;
mod lint;
mod schema_changes;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use self::finding::{Finding, Severity};
use super::catalogue::Catalogue;
use super::failure::Failure;
use super::terminal::{Output, counted};

/// A common rule of thumb for English and JSON.
const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Check {
    /// Fail on changes that break callers of this saved `list --json`
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    /// Fail on any finding, warnings included
    #[arg(long)]
    strict: bool,
}

impl Check {
    pub(super) fn run(&self, catalogue: &Catalogue, output: &mut Output) -> Result<(), Failure> {
        let mut findings = lint::lint(catalogue);
        if let Some(path) = &self.against {
            findings.extend(changes::between(&read_saved(path)?, catalogue));
        }
        // What matters most comes last, where it is still on the screen.
        findings.sort_by_key(|finding| finding.severity);
        for finding in &findings {
            output.line(&finding.to_string())?;
        }
        output.line(&size(catalogue))?;
        output.line(&self.tally(&findings))?;

        let fails_at = match (self.strict, &self.against) {
            (true, _) => Severity::Warning,
            (false, None) => Severity::Error,
            (false, Some(_)) => Severity::Breaking,
        };
        if findings.iter().any(|finding| finding.severity >= fails_at) {
            Err(Failure::Reported)
        } else {
            Ok(())
        }
    }

    fn tally(&self, findings: &[Finding]) -> String {
        let count = |severity, noun| {
            counted(
                findings
                    .iter()
                    .filter(|finding| finding.severity == severity)
                    .count(),
                noun,
            )
        };
        let lints = format!(
            "{}, {}",
            count(Severity::Error, "error"),
            count(Severity::Warning, "warning")
        );
        match &self.against {
            Some(path) => format!(
                "{lints}, {} since {}.",
                count(Severity::Breaking, "breaking change"),
                path.display()
            ),
            None => format!("{lints}."),
        }
    }
}

fn size(catalogue: &Catalogue) -> String {
    let bytes: usize = catalogue
        .tools
        .iter()
        .map(|tool| tool.to_string().len())
        .sum();
    format!(
        "{}, {}, {}, {}. The tool definitions take {bytes} bytes, roughly {} tokens.",
        counted(catalogue.tools.len(), "tool"),
        counted(catalogue.resources.len(), "resource"),
        counted(catalogue.resource_templates.len(), "resource template"),
        counted(catalogue.prompts.len(), "prompt"),
        bytes.div_ceil(BYTES_PER_TOKEN),
    )
}

fn read_saved(path: &Path) -> Result<Catalogue, Failure> {
    let bytes = std::fs::read(path)
        .map_err(|error| Failure::Usage(format!("cannot read {}: {error}", path.display())))?;
    parse_saved(&bytes).map_err(|cause| {
        Failure::Usage(format!(
            "{} is not the output of `list --json`: {cause}",
            path.display()
        ))
    })
}

fn parse_saved(bytes: &[u8]) -> Result<Catalogue, String> {
    // The `>` of Windows PowerShell writes UTF-16.
    let text = match bytes {
        [0xFF, 0xFE, rest @ ..] => {
            let units: Vec<u16> = rest
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u16::from_le_bytes)
                .collect();
            String::from_utf16(&units).map_err(|error| error.to_string())?
        }
        _ => String::from_utf8(bytes.to_vec())
            .map_err(|error| format!("{error}; save it as UTF-8"))?,
    };
    let saved: Catalogue = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| error.to_string())?;
    match saved
        .tools
        .iter()
        .position(|tool| !tool["name"].is_string())
    {
        Some(index) => Err(format!("`tools[{index}]` has no name")),
        None => Ok(saved),
    }
}
