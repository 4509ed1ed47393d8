//! The extractor's endpoint, and the file of MCP servers.

use qwenaudio_protocol::external::Approval;

use super::{Home, read, refusal};
use crate::mcp::{Server, Transport};

#[test]
fn transcripts_and_keys_go_only_where_the_user_has_sent_them() {
    let endpoint = |lines: &[&str]| {
        let endpoint = read(&lines.join("\n")).memory.extractor?;
        Some(format!("{} {}", endpoint.url.host()?, endpoint.key.as_ref().map_or("none", |key| key.expose())))
    };
    let (key, local) = ("DASHSCOPE_API_KEY=voice", "QWEN_AUDIO_MEMORY_BASE_URL=http://localhost:1/v1");
    for (lines, expected) in [
        (&[][..], None),
        (&[key], Some("dashscope.aliyuncs.com voice")),
        (&[key, "QWEN_AUDIO_MEMORY_AUTO=off"], None),
        (&[key, "QWEN_AUDIO_REALTIME_PROVIDER=embedded"], None),
        (&[key, "QWEN_AUDIO_REALTIME_BASE_URL=ws://localhost:1"], None),
        (&[key, local], Some("localhost none")),
        (&[local, "QWEN_AUDIO_MEMORY_API_KEY=own"], Some("localhost own")),
    ] {
        assert_eq!(endpoint(lines).as_deref(), expected, "{lines:?}");
    }
    assert!(refusal("QWEN_AUDIO_MEMORY_API_KEY=own").starts_with("QWEN_AUDIO_MEMORY_BASE_URL is not set"));
}

const FILE: &str = r#"{"version": 1, "servers": {
  "my home": {"enabled": true, "transport": {"type": "stdio", "command": "~/bin/home", "env": {"CODE": "${CODE}"}},
    "tools": {"lights.on": {"enabled": true, "timeoutMs": 500}, "unlock": {}}},
  "off": {"transport": {"type": "streamable-http", "url": "${UNSET}"}, "tools": {"a": {"enabled": true}}}
}}"#;

fn servers(json: &str) -> Result<Vec<Server>, String> {
    let home = Home::with("QWEN_AUDIO_FRONTEND_MCP_CONFIG=~/mcp.json\nCODE=front-door");
    std::fs::write(home.0.path().join("mcp.json"), json).unwrap();
    home.settings().map(|settings| settings.mcp_servers).map_err(|error| error.to_string())
}

#[test]
fn only_what_is_enabled_counts_and_it_asks_by_default() {
    for json in [FILE.to_owned(), format!("\u{feff}{}", FILE.replace('\n', "\r\n"))] {
        let [Server { transport: Transport::Stdio { command, variables, .. }, tools, .. }] =
            &servers(&json).unwrap()[..]
        else {
            panic!("one stdio server is enabled")
        };
        assert!(command.is_absolute() && command.ends_with("bin/home"));
        assert_eq!(variables.get("CODE"), Some("front-door"));
        let tools: Vec<_> =
            tools.iter().map(|it| (&*it.offered_as, it.policy.approval, it.policy.timeout_ms)).collect();
        assert_eq!(tools, [("mcp__my_home__lights_on", Approval::Ask, 500)]);
    }
}

#[test]
fn a_mistake_in_the_file_is_named() {
    let off = r#""off": {"transport": {"type": "streamable-http", "url": "${UNSET}"}"#;
    let remote = r#""on": {"enabled": true, "transport": {"type": "streamable-http", "url": "http://a.example"}"#;
    for (right, wrong, named) in [
        ("\"version\": 1", "\"version\": 2", "version must be 1"),
        ("timeoutMs", "timeout", "unknown field `timeout`"),
        ("500", "0", "server my home: tool lights.on: timeoutMs is 0, and must be from 100"),
        ("500", "500,", "line 3"),
        ("${CODE}", "${OTHER}", "OTHER is not set"),
        ("${CODE}", "Bearer ${CODE}", "the whole of its value"),
        (r#""unlock": {}"#, r#""lights_on": {"enabled": true}"#, "both be called mcp__my_home__lights_on"),
        (off, remote, "https"),
    ] {
        let message = servers(&FILE.replace(right, wrong)).unwrap_err();
        assert!(message.contains("mcp.json") && message.contains(named), "{message}");
    }
}
