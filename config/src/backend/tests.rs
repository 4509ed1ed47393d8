use serde_json::{Value, json};

use super::*;

fn read(variables: &[(&str, &str)]) -> Result<Option<BackendSettings>, ConfigError> {
    let home = tempfile::tempdir().unwrap();
    let all = [("HOME", home.path().to_str().unwrap())].into_iter().chain(variables.iter().copied());
    let environment = Environment::load(all.map(|(name, value)| (name.into(), value.into())), []).unwrap();
    BackendSettings::read(&environment, environment.paths())
}

fn agent(id: &str, variables: &[(&str, &str)]) -> BackendSettings {
    read(&[&[("AGENT_PROTOCOL", id)], variables].concat()).unwrap().unwrap()
}

const MODE: &str = "QWEN_AUDIO_AGENT_BACKEND_PERMISSION_MODE";
const MODEL: &str = "QWEN_AUDIO_AGENT_BACKEND_MODEL";

#[test]
fn the_catalog_is_consistent_and_a_contradiction_is_found() {
    for profile in CATALOG {
        assert_eq!(profile.contradiction(), None, "{}", profile.id);
        assert_eq!(CATALOG.iter().filter(|other| other.id == profile.id).count(), 1);
    }
    let sound = CATALOG[0];
    for broken in [
        Profile { install: None, ..sound },
        Profile { ask: AskBy::Never, full: None, ..sound },
        Profile { ask: AskBy::Modes(&[]), ..sound },
        Profile { credentials: &["QWEN_"], ..sound },
        Profile { tools: sound.tools.map(|tools| Tools { proof: Proof::Unknown, ..tools }), ..sound },
    ] {
        assert!(broken.contradiction().is_some(), "{broken:?}");
    }
}

#[test]
fn there_is_no_agent_until_one_is_named() {
    assert_eq!(read(&[]).unwrap(), None);
    assert_eq!(read(&[("AGENT_PROTOCOL", "none")]).unwrap(), None);
}

#[test]
fn each_bad_setting_names_the_next_step() {
    let cases: [(_, &[_], _); 10] = [
        ("opencod", &[], "one of opencode, qwen"),
        ("acp", &[], "ACP_COMMAND is not set"),
        ("acp", &[("ACP_COMMAND", "a"), ("ACP_ARGS", "[1]")], "JSON array of strings"),
        ("acp", &[("ACP_COMMAND", "a"), (MODE, "full")], "Use native"),
        ("pi", &[], "Set it to full"),
        ("qwen", &[("QWEN_AUDIO_AGENT_BACKEND_AGENT", "yolo")], "Use default or plan"),
        ("qwen", &[("QWEN_CODE_WORKSPACE", "~/missing")], "not a folder"),
        ("qwen", &[("QWEN_AUDIO_AGENT_BACKEND_OWNERSHIP", "external")], "owned"),
        ("qwen", &[("QWEN_AUDIO_AGENT_ACP_FORWARD_ENV", "QWEN_AUDIO_AGENT_AUTH_SECRET")], "Take it out"),
        ("opencode", &[("OPENCODE_CONFIG_CONTENT", "{")], "JSON object"),
    ];
    for (id, variables, advice) in cases {
        let error = read(&[&[("AGENT_PROTOCOL", id)], variables].concat()).unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
}

#[test]
fn an_agent_gets_its_own_credentials_and_nobody_elses() {
    let keys = ["KIMI_API_KEY", "ANTHROPIC_API_KEY", "DASHSCOPE_API_KEY", "QWEN_AUDIO_REALTIME_API_KEY", "EXTRA"];
    let more = [("QWEN_AUDIO_AGENT_ACP_FORWARD_ENV", "EXTRA"), ("http_proxy", "http://proxy.example")];
    let variables = agent("kimi", &[&keys.map(|name| (name, "x"))[..], &more].concat()).variables;
    let names: Vec<_> = variables.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["EXTRA", "HOME", "KIMI_API_KEY", "NO_PROXY", "http_proxy", "no_proxy"]);
    assert_eq!(variables.get("no_proxy"), Some("127.0.0.1"));
}

#[test]
fn a_generic_agent_takes_words_or_json_and_says_that_ask_runs_as_native() {
    for written in [r#"--acp "two words""#, r#"["--acp", "two words"]"#] {
        let settings = agent("acp", &[("ACP_COMMAND", "mine"), ("ACP_ARGS", written)]);
        assert_eq!(settings.arguments, ["--acp", "two words"]);
        assert_eq!(settings.permission_mode.name(), "native");
        assert!(settings.notices[0].contains("ask runs as native"));
    }
}

#[test]
fn model_and_mode_are_applied_as_each_agent_takes_them() {
    let buddy = agent("codebuddy", &[(MODE, "full"), (MODEL, "vendor/m1")]);
    assert_eq!(buddy.arguments, ["--acp", "--model", "m1", "--dangerously-skip-permissions"]);
    assert_eq!(agent("kimi", &[(MODE, "full")]).coordinator_mode, ModeRule::Set("auto".into()));
    assert_eq!(agent("qwen", &[]).project_mode, ModeRule::OneOf(&["default", "plan"]));
    assert_eq!(agent("qwen", &[(MODE, "native"), (MODEL, "auto")]).coordinator_mode, ModeRule::Any);

    let codex = |model| agent("codex", &[(MODEL, model), ("DASHSCOPE_API_KEY", "k")]).variables;
    assert_eq!(codex("gpt-x").get("CODEX_CONFIG"), Some(r#"{"model":"gpt-x"}"#));
    assert!(codex("qwen-x").get("CODEX_CONFIG").unwrap().contains("dashscope.aliyuncs.com"));
}

#[test]
fn the_general_workspace_beats_the_agents_own() {
    let folder = tempfile::tempdir().unwrap();
    let both = [("QWEN_AUDIO_AGENT_WORKSPACE", folder.path().to_str().unwrap()), ("OPENCODE_WORKSPACE", "/")];
    assert_eq!(agent("opencode", &both).workspace, folder.path().canonicalize().unwrap());
}

#[test]
fn opencode_is_tightened_and_never_loosened() {
    let settings = agent("opencode", &[("OPENCODE_CONFIG_CONTENT", r#"{"model":"m","permission":"allow"}"#)]);
    // Compared as text, since the order of the rules is their meaning.
    let rules = |merged: Value, agent: &str| {
        let content =
            opencode::Overlay::over(&settings, &merged).variables(&settings).object(opencode::CONTENT).unwrap();
        assert_eq!((&content["model"], &content["permission"]["*"]), (&json!("m"), &json!("allow")));
        content["agent"][agent]["permission"].to_string()
    };
    let permission = |rules: Value| json!({ "permission": rules });
    assert_eq!(rules(json!({}), "build"), r#"{"bas?":{"*":"ask"}}"#);
    assert_eq!(rules(permission(json!({ "*": "deny" })), "build"), r#"{"bas?":{"*":"deny"}}"#);
    assert_eq!(
        rules(permission(json!({ "bash": { "ls *": "allow", "rm *": "deny" } })), "build"),
        r#"{"bas?":{"*":"ask","ls *":"ask","rm *":"deny"}}"#
    );
    let narrower =
        json!({ "permission": { "*": "allow" }, "agent": { "plan": permission(json!({ "bash": "deny" })) } });
    assert_eq!(rules(narrower, "plan"), r#"{"bas?":{"*":"deny"},"external_director?":{"*":"ask"}}"#);
    assert_eq!(rules(json!({}), "general"), r#"{"bas?":"deny","external_director?":"deny"}"#);
}

#[test]
fn opencodes_rules_serve_another_folder_only_if_they_are_as_strict_as_its_own() {
    let settings = agent("opencode", &[]);
    let shell = |rules: Value| json!({ "permission": { "bash": rules } });
    let outside = |rules: Value| json!({ "permission": { "external_directory": rules } });
    let own_agent = json!({ "agent": { "mine": { "mode": "primary", "permission": "allow" } } });
    let no_rm = || shell(json!({ "rm *": "deny" }));
    let but_logs = || shell(json!({ "rm *": "deny", "rm *.log": "allow" }));
    for (workspace, folder, shortfall) in [
        (json!({}), shell(json!("allow")), None),
        (no_rm(), json!({}), None),
        (shell(json!("deny")), no_rm(), None),
        (no_rm(), but_logs(), None),
        (but_logs(), but_logs(), None),
        (own_agent.clone(), json!({}), None),
        (json!({}), outside(json!({ "/etc/*": "deny" })), None),
        (json!({}), no_rm(), Some("deny `rm *` for bash")),
        (but_logs(), no_rm(), Some("deny `rm *` for bash")),
        (no_rm(), json!({ "permission": "deny" }), Some("deny `*` for bash")),
        (json!({}), json!({ "agent": { "plan": no_rm() } }), Some("deny `rm *` for bash")),
        (json!({}), json!({ "agent": { "build": { "mode": "subagent" } } }), Some("deny `*` for bash")),
        (outside(json!("allow")), outside(json!({ "/etc/*": "deny" })), Some("deny `/etc/*` for external_directory")),
        (json!({}), outside(json!("allow")), Some("have their own rules for external_directory")),
        (json!({}), own_agent, Some("define the agent `mine`")),
    ] {
        let [laid, needed] = [&workspace, &folder].map(|merged| opencode::Overlay::over(&settings, merged));
        assert_eq!(laid.shortfall(&needed).as_deref(), shortfall, "{workspace} in {folder}");
    }
}
