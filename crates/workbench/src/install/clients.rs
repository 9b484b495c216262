//! Where each client keeps its list of servers, and how it spells it.

use std::env;
use std::path::PathBuf;

/// A program that starts MCP servers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[allow(missing_docs, reason = "clap would print them in `--help`")]
pub enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
    Copilot,
    Codex,
    Gemini,
}

#[derive(Clone, Copy)]
pub(super) enum Format {
    /// JSON, perhaps with comments. `typed` entries say `"type": "stdio"`.
    Json {
        section: &'static str,
        typed: bool,
    },
    Toml {
        section: &'static str,
    },
}

impl Client {
    /// The name that its makers give it.
    pub fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
            Self::Copilot => "GitHub Copilot",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    pub(super) fn format(self) -> Format {
        match self {
            Self::ClaudeDesktop | Self::Copilot | Self::Gemini => Format::Json {
                section: "mcpServers",
                typed: false,
            },
            Self::ClaudeCode | Self::Cursor => Format::Json {
                section: "mcpServers",
                typed: true,
            },
            Self::Vscode => Format::Json {
                section: "servers",
                typed: true,
            },
            Self::Codex => Format::Toml {
                section: "mcp_servers",
            },
        }
    }

    /// The user's own settings file, which applies to every project. `None` without a home directory.
    pub fn settings_file(self) -> Option<PathBuf> {
        let in_home = |name| Some(env::home_dir()?.join(name));
        Some(match self {
            Self::ClaudeDesktop => application_settings()?
                .join("Claude")
                .join("claude_desktop_config.json"),
            Self::ClaudeCode => directory_in("CLAUDE_CONFIG_DIR")
                .or_else(env::home_dir)?
                .join(".claude.json"),
            Self::Cursor => in_home(".cursor")?.join("mcp.json"),
            Self::Vscode => application_settings()?
                .join("Code")
                .join("User")
                .join("mcp.json"),
            Self::Copilot => directory_in("COPILOT_HOME")
                .or_else(|| in_home(".copilot"))?
                .join("mcp-config.json"),
            Self::Codex => directory_in("CODEX_HOME")
                .or_else(|| in_home(".codex"))?
                .join("config.toml"),
            Self::Gemini => directory_in("GEMINI_CLI_HOME")
                .or_else(env::home_dir)?
                .join(".gemini")
                .join("settings.json"),
        })
    }
}

/// Where desktop applications keep their settings on this system.
fn application_settings() -> Option<PathBuf> {
    if cfg!(windows) {
        directory_in("APPDATA")
    } else if cfg!(target_os = "macos") {
        Some(env::home_dir()?.join("Library/Application Support"))
    } else {
        directory_in("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")))
    }
}

fn directory_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map(PathBuf::from)
}
