//! `check`: lints the catalogue, and compares it with a saved one.

use std::path::PathBuf;

use mcp_runtime_workbench::Catalogue;
use mcp_runtime_workbench::check::{Severity, compare, lint, report};
use mcp_runtime_workbench::terminal::Output;

use super::error::CommandError;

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
    pub(super) fn run(
        &self,
        catalogue: &Catalogue,
        output: &mut Output,
    ) -> Result<(), CommandError> {
        let mut findings = lint(catalogue);
        if let Some(path) = &self.against {
            let saved = Catalogue::read(path).map_err(CommandError::Usage)?;
            findings.extend(compare(&saved, catalogue));
        }
        for line in report(catalogue, &findings, self.against.as_deref()) {
            output.line(&line)?;
        }
        let fails_at = match (self.strict, &self.against) {
            (true, _) => Severity::Warning,
            (false, None) => Severity::Error,
            (false, Some(_)) => Severity::Breaking,
        };
        if findings.iter().any(|finding| finding.severity >= fails_at) {
            Err(CommandError::Reported)
        } else {
            Ok(())
        }
    }
}
