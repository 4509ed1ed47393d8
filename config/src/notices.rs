//! Variables that will not do what the user may expect of them.

use qwenaudio_protocol::text;

use crate::{Environment, Source, table};

/// Settings of qwen-audio-agent that have no effect here, and why. A name that ends in `_` stands for all that
/// begin with it. A name that is also in the table is never looked up here.
pub(crate) const IGNORED: &[(&[&str], &str)] = &[
    (&["QWEN_AUDIO_AGENT_ANNOUNCEMENT_BATCH_MS"], "results are spoken as soon as the floor is free"),
    (
        &["QWEN_AUDIO_AGENT_TASK_NOTIFICATION_CLAIM_TTL_MS"],
        "an unheard result is taken back as soon as its announcement ends",
    ),
    (&["QWEN_AUDIO_AGENT_ANNOUNCE_INTO_CONTEXT"], "the voice model is always told the results that it announces"),
    (&["AGENT_TIMEOUT_MS", "QWEN_AUDIO_AGENT_SCHEDULED_TASK_TIMEOUT_MS"], "a task runs until it ends or is cancelled"),
    (
        &["OPENCODE_RUNTIME", "CODEX_ACP_RUNTIME", "CLAUDE_CODE_ACP_RUNTIME", "PI_ACP_RUNTIME"],
        "the gateway runs the agent that is installed, and downloads none",
    ),
    (&["OPENCODE_BASE_URL", "QWEN_AUDIO_AGENT_OPENCODE_"], "OpenCode runs with its user's settings and no web UI"),
    (
        &["DEEPSEEK_HARNESS_ACP_BIN", "DEEPSEEK_HARNESS_MODEL"],
        "DeepSeek Harness takes DEEPSEEK_HARNESS_BIN and QWEN_AUDIO_AGENT_BACKEND_MODEL",
    ),
    (&["QWEN_AUDIO_ALLOW_UNCONFIGURED"], "with no key, the embedded voice is used"),
    (&["QWEN_AUDIO_AGENT_COMPUTER_USE"], "the gateway gives the agent no control of the desktop"),
    (
        &[
            "QWEN_AUDIO_AGENT_TASK_STATE_PATH",
            "QWEN_AUDIO_AGENT_BACKEND_SESSION_STATE_PATH",
            "QWEN_AUDIO_AGENT_FRONTEND_NOTES_PATH",
        ],
        "all state is in one store, in the configuration folder",
    ),
    (
        &["QWEN_AUDIO_AGENT_USER_PROFILE_PATH", "QWEN_AUDIO_AGENT_FRONTEND_MEMORY_PATH"],
        "former names of settings are not read",
    ),
    (
        &["QWEN_AUDIO_AGENT_FRONTEND_PROMPT_DIR"],
        "the core rules are built in; ASSISTANT.md and USER.md are yours to edit",
    ),
    (
        &["QWEN_AUDIO_AGENT_MEMORY_OWNER_TTL_MS", "QWEN_AUDIO_AGENT_MAX_MEMORY_OWNERS"],
        "memory and notes are kept until their owner removes them",
    ),
    (&["QWEN_AUDIO_AGENT_REMINDER_SCHEDULER"], "reminders are always kept"),
    (&["QWEN_AUDIO_AGENT_REMINDER_STAGGER_MS"], "overdue reminders are said together, once"),
    (&["QWEN_AUDIO_WAKE_WORD_"], "the wake phrase is English, and is set with QWEN_AUDIO_WAKE_PHRASE"),
    (&["QWEN_AUDIO_AGENT_TUI_", "QWEN_AUDIO_AGENT_SESSION_ID"], "this version has no terminal client"),
    (&["QWEN_AUDIO_AGENT_URL"], "commands find the running gateway by themselves, or take --url"),
    (&["QWEN_AUDIO_AGENT_OPENCLAW_"], "this version does not run OpenClaw"),
    (&["QWEN_AUDIO_AGENT_SKILLS_CLI_PACKAGE"], "there is no skill command"),
    (&["QWEN_AUDIO_ORB_", "QWEN_AUDIO_DESKTOP_", "QWEN_AUDIO_AGENT_NODE_PATH"], "there is no desktop app"),
];

pub(crate) fn about(environment: &Environment) -> Vec<String> {
    let notices = environment.iter().filter_map(|(name, _)| {
        let source = environment.source(name);
        let remark = remark(name, environment.get(name)?, &source)?;
        Some(format!("{} ({source}) {remark}", text::line(name, 80)))
    });
    notices.collect()
}

fn remark(name: &str, value: &str, source: &Source) -> Option<String> {
    let in_file = matches!(source, Source::File { .. });
    if in_file && [table::CONFIG_DIR.names, table::DATA_DIR.names].concat().contains(&name) {
        return Some("is ignored: it says where this file is, so set it in the environment.".into());
    }
    let known = || table::rows().flat_map(|row| row.names()).copied();
    if known().any(|known| known == name) {
        return None;
    }
    let covers = |listed: &&str| if listed.ends_with('_') { name.starts_with(listed) } else { name == *listed };
    if let Some((_, reason)) = IGNORED.iter().find(|(names, _)| names.iter().any(covers)) {
        // Switching off what is not there gets the user what they want.
        let is_off = ["off", "false", "no"].iter().any(|word| word.eq_ignore_ascii_case(value));
        let always_on =
            ["QWEN_AUDIO_AGENT_ANNOUNCE_INTO_CONTEXT", "QWEN_AUDIO_AGENT_REMINDER_SCHEDULER"].contains(&name);
        return (always_on || !is_off).then(|| format!("is ignored: {reason}."));
    }
    // Other names may be meant for the agent or for another program, so only a near miss in our file is remarked on.
    let upper = name.to_ascii_uppercase();
    let is_ours = ["QWEN_AUDIO_", "QWAUDIO_"].iter().any(|prefix| upper.starts_with(prefix));
    if !is_ours && !in_file {
        return None;
    }
    let upper = text::tail(&upper, 80);
    let is_typo_of = |known: &&str| strsim::osa_distance(upper, known) <= (known.len() / 4).min(2);
    // Shared pairs of letters find the name from which a whole word was left out.
    let likeness = |known: &str| strsim::sorensen_dice(upper, known);
    let nearest =
        known().filter(|known| is_ours || is_typo_of(known)).max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    Some(format!("is not a setting. Did you mean {nearest}?"))
}
