//! Real agents, each cut off from everything but the test's model.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::model::Request;
use crate::support::{
    World,
    model::{installed, use_opencode_at},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agent {
    OpenCode,
    Qwen,
    Codex,
    Gemini,
    Claude,
}

pub fn write(world: &World, path: &str, content: impl ToString) {
    let file = world.home.path().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, content.to_string()).unwrap();
}

impl Agent {
    /// Gives its workspace.
    pub fn set_up(self, world: &mut World, model: &str) -> PathBuf {
        let (id, variable, program) = match self {
            Self::OpenCode => return use_opencode_at(world, &format!("{model}/v1")),
            Self::Qwen => ("qwen", "QWEN_CODE_BIN", ".bin/qwen"),
            Self::Codex => ("codex", "CODEX_ACP_BIN", "../more/node_modules/.bin/codex-acp"),
            Self::Gemini => ("gemini", "GEMINI_BIN", "../more/node_modules/.bin/gemini"),
            Self::Claude => ("claude", "CLAUDE_CODE_ACP_BIN", "../more/node_modules/.bin/claude-agent-acp"),
        };
        world.set("AGENT_PROTOCOL", id);
        world.set(variable, installed(program).display());
        // Where scripts/test puts a newer Node.js, if the machine's is too old for these agents.
        let node = installed("..").join("node/bin");
        world.set("PATH", format!("{}:{}", node.display(), world.env["PATH"]));
        for (name, value) in self.offline(world, model) {
            world.set(name, value);
        }
        let workspace = world.home.path().join("project");
        fs::create_dir(&workspace).unwrap();
        world.set("QWEN_AUDIO_AGENT_WORKSPACE", workspace.display());
        workspace
    }

    /// Writes its settings, and gives its variables.
    fn offline(self, world: &World, model: &str) -> Vec<(&'static str, String)> {
        let mut settings = json!({
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
            "privacy": {"usageStatisticsEnabled": false},
            "telemetry": {"enabled": false},
        });
        let (on, key) = (|| "1".to_owned(), || "unused".to_owned());
        match self {
            Self::OpenCode => Vec::new(),
            Self::Qwen => {
                settings["security"] = json!({"auth": {"selectedType": "openai"}});
                settings["ui"] = json!({"enableFollowupSuggestions": false});
                settings["memory"] = json!({"enableManagedAutoMemory": false, "enableManagedAutoDream": false});
                write(world, ".qwen/settings.json", settings);
                vec![
                    ("QWEN_CODE_DISABLE_PRECONNECT", on()),
                    ("OPENAI_API_KEY", key()),
                    ("OPENAI_BASE_URL", format!("{model}/v1")),
                ]
            }
            Self::Gemini => {
                settings["security"] = json!({"auth": {"selectedType": "gemini-api-key"}});
                write(world, ".gemini/settings.json", settings);
                vec![
                    ("GEMINI_API_KEY", key()),
                    ("GOOGLE_GEMINI_BASE_URL", model.into()),
                    ("GEMINI_CLI_TRUST_WORKSPACE", "true".into()),
                    ("QWEN_AUDIO_AGENT_BACKEND_MODEL", "gemini-2.5-flash".into()),
                ]
            }
            Self::Codex => {
                write(world, ".codex/config.toml", CODEX_OFFLINE);
                vec![("CODEX_BASE_URL", format!("{model}/v1")), ("QWEN_AUDIO_AGENT_BACKEND_MODEL", "scripted".into())]
            }
            Self::Claude => vec![
                ("ANTHROPIC_API_KEY", key()),
                ("ANTHROPIC_BASE_URL", model.into()),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", on()),
                ("QWEN_AUDIO_AGENT_BACKEND_MODEL", "haiku".into()),
            ],
        }
    }

    /// Has the model run a shell command.
    pub fn run(self, request: Request, command: &str) {
        let plain = json!({"command": command, "description": "Does no harm"});
        let (tool, arguments): (_, Value) = match self {
            Self::OpenCode => ("bash", plain),
            Self::Claude => ("Bash", plain),
            Self::Qwen | Self::Gemini => ("run_shell_command", plain),
            // Codex runs a command in a read-only sandbox, and asks only to leave it.
            Self::Codex => (
                "exec_command",
                json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "Does no harm"}),
            ),
        };
        request.call(tool, arguments);
    }

    /// The tool that writes a file, and its name for the path. Codex offers none to an unknown model.
    pub fn writer(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::OpenCode => Some(("write", "filePath")),
            Self::Qwen | Self::Gemini => Some(("write_file", "file_path")),
            Self::Claude => Some(("Write", "file_path")),
            Self::Codex => None,
        }
    }
}

const CODEX_OFFLINE: &str = r#"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
apps = false
plugins = false
remote_plugin = false
api_key_model_discovery = false
model_catalog_lookup = false
daemon_auto_start = false
daemon_updates = false
enable_request_compression = false
"#;
