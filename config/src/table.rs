//! Every setting: its name, kind, default and meaning. The parsers and `docs/configuration.md` both come from here.

use qwenaudio_protocol::Millis;
use tracing::level_filters::LevelFilter;

use crate::{
    backend::PermissionMode,
    embedded::{ApiUrl, ChatSize, WakePhrase},
    identity::IdentityMode,
    kind::{
        Address, HostLabel, HttpUrl, Key, Kind, List, Name, OneOf, Optional, Origin, Passphrase, Switch, Text,
        WebSocketUrl, Whole,
    },
    voice::ProviderName,
};

/// Read with [`Environment::read`](crate::Environment::read).
pub struct Setting<K> {
    /// The usual name, then any others. The first that is set counts.
    pub names: &'static [&'static str],
    pub kind: K,
    /// As a user would write it; empty for none.
    pub default: &'static str,
    pub about: &'static str,
}

/// A setting of any kind.
pub trait Row: Sync {
    fn names(&self) -> &'static [&'static str];
    fn default(&self) -> &'static str;
    fn about(&self) -> &'static str;
    fn expected(&self) -> String;
    fn accepts(&self, text: &str) -> bool;
    fn is_secret(&self) -> bool;
}

impl<K: Kind> Row for Setting<K> {
    fn names(&self) -> &'static [&'static str] {
        self.names
    }

    fn default(&self) -> &'static str {
        self.default
    }

    fn about(&self) -> &'static str {
        self.about
    }

    fn expected(&self) -> String {
        self.kind.expected()
    }

    fn accepts(&self, text: &str) -> bool {
        self.kind.parse(text).is_some()
    }

    fn is_secret(&self) -> bool {
        K::SECRET
    }
}

pub struct Group {
    pub title: &'static str,
    pub rows: &'static [&'static dyn Row],
}

pub fn rows() -> impl Iterator<Item = &'static dyn Row> {
    GROUPS.iter().flat_map(|group| group.rows.iter().copied())
}

/// Each row is `CONSTANT: KindType = [names], kind, default, meaning;`.
macro_rules! table {
    ($($title:literal { $($id:ident: $type:ty = $names:expr, $kind:expr, $default:literal, $about:literal;)* })*) => {
        $($(
            #[doc = $about]
            pub static $id: Setting<$type> = Setting { names: &$names, kind: $kind, default: $default, about: $about };
        )*)*
        pub static GROUPS: &[Group] = &[$(Group { title: $title, rows: &[$(&$id),*] }),*];
    };
}

const HOUR: Millis = 3_600_000;
const YEAR: Millis = 365 * 24 * HOUR;

table! {
    "Folders" {
        CONFIG_DIR: Optional<Text> = ["QWAUDIO_CONFIG_DIR"], Optional(Text), "",
            "Holds the store and the logs. Unset: `$XDG_CONFIG_HOME/qwaudio`, or else `~/.config/qwaudio`. \
             Not read from `config.env`.";
        DATA_DIR: Optional<Text> = ["QWAUDIO_DATA_DIR"], Optional(Text), "",
            "Holds `config.env`, `state.env`, the memory files and the default workspace. Unset: the same folder. \
             Not read from `config.env`.";
    }
    "Server" {
        HOST: Address = ["HOST"], Address, "127.0.0.1", "The address to listen on.";
        PORT: Whole<u16> = ["PORT"], Whole(0, u16::MAX), "3101", "The port to listen on; 0 takes any free one.";
        ALLOWED_ORIGINS: List<Origin> = ["QWEN_AUDIO_AGENT_ALLOWED_ORIGINS"], List(Origin), "",
            "Other addresses under which the gateway is reached, such as a reverse proxy's.";
        IDENTITY_MODE: OneOf<IdentityMode> = ["QWEN_AUDIO_AGENT_IDENTITY_MODE"],
            OneOf(&[("personal", IdentityMode::Personal), ("browser", IdentityMode::Browser)]), "personal",
            "`personal`: every client is the same person. `browser`: each browser is its own, by a signed cookie.";
        PERSONAL_OWNER_ID: Name = ["QWEN_AUDIO_AGENT_PERSONAL_OWNER_ID"], Name, "user_personal",
            "Who owns the tasks in `personal` mode.";
        AUTH_SECRET: Optional<Passphrase> = ["QWEN_AUDIO_AGENT_AUTH_SECRET"], Optional(Passphrase(32)), "",
            "Signs the cookies of `browser` mode. Unset: generated once into `state.env`.";
        DEBUG_FAULTS: Switch = ["QWEN_AUDIO_AGENT_DEBUG_FAULTS"], Switch, "off",
            "Offers `POST /api/debug/actors/:id/crash`.";
    }
    "Voice" {
        PROVIDER: Optional<OneOf<ProviderName>> = ["QWEN_AUDIO_REALTIME_PROVIDER"],
            Optional(OneOf(ProviderName::SPELLINGS)), "",
            "Who listens and speaks. Unset: `dashscope` if there is a key for it, or else `embedded`.";
        DASHSCOPE_KEY: Optional<Key> = ["DASHSCOPE_API_KEY"], Optional(Key), "", "The key for `dashscope`.";
        OPENAI_KEY: Optional<Key> = ["OPENAI_API_KEY"], Optional(Key), "",
            "The key for `openai`. It never selects that provider by itself.";
        REALTIME_KEY: Optional<Key> = ["QWEN_AUDIO_REALTIME_API_KEY"], Optional(Key), "",
            "A key for the voice alone, used instead of the two above.";
        REALTIME_MODEL: Optional<Name> = ["QWEN_AUDIO_REALTIME_MODEL"], Optional(Name), "",
            "The model of `dashscope` or `openai`. Unset: `qwen-audio-3.0-realtime-plus` or `gpt-realtime`.";
        REALTIME_URL: Optional<WebSocketUrl> = ["QWEN_AUDIO_REALTIME_BASE_URL", "QWEN_AUDIO_REALTIME_URL"],
            Optional(WebSocketUrl), "",
            "The endpoint of `dashscope` or `openai`. Unset: the vendor's own, for DashScope in Beijing.";
        DASHSCOPE_WORKSPACE: Optional<HostLabel> = ["DASHSCOPE_WORKSPACE_ID"], Optional(HostLabel), "",
            "Makes this workspace's Beijing host the default endpoint of `dashscope`.";
        REALTIME_VOICE: Optional<Name> = ["QWEN_AUDIO_REALTIME_VOICE"], Optional(Name), "",
            "The voice of a Qwen-Audio or OpenAI model. Unset: the model's default, or `marin` for OpenAI.";
        OMNI_VOICE: Optional<Name> = ["QWEN_OMNI_REALTIME_VOICE"], Optional(Name), "",
            "The voice of a Qwen-Omni model. Unset: `Ethan` for Qwen3.5-Omni, or else the model's default.";
        SPEECH_TO_SPEECH_URL: WebSocketUrl = ["SPEECH_TO_SPEECH_REALTIME_URL", "S2S_REALTIME_URL"], WebSocketUrl,
            "ws://127.0.0.1:8765/v1/realtime", "The endpoint of `speech-to-speech`.";
        SPEECH_TO_SPEECH_KEY: Optional<Key> = ["SPEECH_TO_SPEECH_AUTH_TOKEN", "S2S_API_KEY"], Optional(Key), "",
            "Its bearer token, if it wants one.";
    }
    "Embedded voice" {
        EMBEDDED_CHAT: OneOf<Option<ChatSize>> = ["QWEN_AUDIO_EMBEDDED_CHAT"], OneOf(ChatSize::SPELLINGS), "360m",
            "The size of the SmolLM2 that answers general questions: a download of 269 MB, 724 MB or 3.4 GB. \
             `off`: they go to the agent.";
        WAKE_PHRASE: WakePhrase = ["QWEN_AUDIO_WAKE_PHRASE"], WakePhrase, "wake up assistant",
            "Wakes a sleeping session on any provider. It is listened for on this machine, by the embedded recogniser.";
        LLM_URL: Optional<ApiUrl> = ["QWEN_AUDIO_EMBEDDED_LLM_URL"], Optional(ApiUrl), "",
            "An OpenAI-compatible API, such as `http://localhost:11434/v1`, whose model replaces the rules and SmolLM2.";
        LLM_MODEL: Optional<Name> = ["QWEN_AUDIO_EMBEDDED_LLM_MODEL"], Optional(Name), "",
            "That model, which must be able to call tools.";
        LLM_KEY: Optional<Key> = ["QWEN_AUDIO_EMBEDDED_LLM_API_KEY"], Optional(Key), "", "Its key, if it wants one.";
        STT_URL: Optional<ApiUrl> = ["QWEN_AUDIO_EMBEDDED_STT_URL"], Optional(ApiUrl), "",
            "An OpenAI-compatible API that transcribes in place of the local recogniser. Your speech is sent to it.";
        STT_MODEL: Optional<Name> = ["QWEN_AUDIO_EMBEDDED_STT_MODEL"], Optional(Name), "whisper-1", "Its model.";
        STT_KEY: Optional<Key> = ["QWEN_AUDIO_EMBEDDED_STT_API_KEY"], Optional(Key), "", "Its key, if it wants one.";
        TTS_URL: Optional<ApiUrl> = ["QWEN_AUDIO_EMBEDDED_TTS_URL"], Optional(ApiUrl), "",
            "An OpenAI-compatible API that speaks in place of the local voice, in 24 kHz `pcm`.";
        TTS_MODEL: Optional<Name> = ["QWEN_AUDIO_EMBEDDED_TTS_MODEL"], Optional(Name), "tts-1", "Its model.";
        TTS_VOICE: Name = ["QWEN_AUDIO_EMBEDDED_TTS_VOICE"], Name, "alloy", "Its voice.";
        TTS_KEY: Optional<Key> = ["QWEN_AUDIO_EMBEDDED_TTS_API_KEY"], Optional(Key), "", "Its key, if it wants one.";
    }
    "Agent" {
        AGENT_PROTOCOL: Name = ["AGENT_PROTOCOL"], Name, "none",
            "The agent that does the work. `docs/backends.md` lists them, each with its own variables.";
        WORKSPACE: Optional<Text> = ["QWEN_AUDIO_AGENT_WORKSPACE"], Optional(Text), "",
            "The folder in which the agent works. Unset: `workspace` in the data folder.";
        PERMISSION_MODE: OneOf<PermissionMode> = ["QWEN_AUDIO_AGENT_BACKEND_PERMISSION_MODE"],
            OneOf(PermissionMode::SPELLINGS), "ask",
            "`ask`: shell commands and writes outside the workspace ask. `native`: the agent's own policy. \
             `full`: nothing asks.";
        BACKEND_MODEL: Optional<Text> = ["QWEN_AUDIO_AGENT_BACKEND_MODEL"], Optional(Text), "",
            "The agent's model. Unset or `auto`: its own choice.";
        BACKEND_AGENT: Optional<Name> = ["QWEN_AUDIO_AGENT_BACKEND_AGENT", "ACP_COORDINATOR_AGENT"], Optional(Name), "",
            "The session mode, or for OpenCode the agent, that takes the requests.";
        OPENCODE_TASK_AGENT: Optional<Name> = ["OPENCODE_TASK_AGENT"], Optional(Name), "",
            "The OpenCode agent that does delegated work.";
        BACKEND_OWNERSHIP: OneOf<()> = ["QWEN_AUDIO_AGENT_BACKEND_OWNERSHIP"], OneOf(&[("owned", ())]), "owned",
            "The gateway starts and stops the agent. No agent in the catalog runs as an external service.";
        MAX_AGENTS: Whole<usize> = ["QWEN_AUDIO_AGENT_MAX_AGENTS"], Whole(1, 256), "4",
            "Agent processes at once. Each owner has one; an idle one makes way for a new one.";
        FORWARD_ENV: List<Name> = ["QWEN_AUDIO_AGENT_ACP_FORWARD_ENV"], List(Name), "",
            "More variables to give the agent. A name that ends in `_` stands for all that begin with it.";
        ACP_COMMAND: Optional<Text> = ["ACP_COMMAND"], Optional(Text), "", "The program of `AGENT_PROTOCOL=acp`.";
        ACP_ARGS: Optional<Text> = ["ACP_ARGS"], Optional(Text), "", "Its arguments: words, or a JSON array.";
        ACP_LABEL: Optional<Text> = ["ACP_LABEL"], Optional(Text), "", "What to call it.";
    }
    "Tasks" {
        MAX_CONCURRENT: Whole<usize> = ["QWEN_AUDIO_AGENT_TASK_MAX_CONCURRENT"], Whole(1, 1000), "4",
            "Tasks that run at once, over all owners.";
        MAX_CONCURRENT_PER_OWNER: Whole<usize> = ["QWEN_AUDIO_AGENT_TASK_MAX_CONCURRENT_PER_OWNER"],
            Whole(1, 1000), "2", "Tasks that run at once for one owner.";
        TERMINAL_TTL_MS: Whole<Millis> = ["QWEN_AUDIO_AGENT_TASK_TERMINAL_TTL_MS"], Whole(1, YEAR), "86400000",
            "How long an ended task is kept.";
        NOTIFICATION_TTL_MS: Whole<Millis> = ["QWEN_AUDIO_AGENT_TASK_NOTIFICATION_TTL_MS"], Whole(1, YEAR),
            "604800000", "How long it is kept if its result has not been heard.";
        MAX_TERMINAL_TASKS: Whole<usize> = ["QWEN_AUDIO_AGENT_MAX_TERMINAL_TASKS_PER_OWNER"], Whole(1, 100_000), "100",
            "Ended tasks kept for one owner.";
        PROGRESS_CHECK_MS: Whole<Millis> = ["QWEN_AUDIO_AGENT_BACKGROUND_TASK_PROGRESS_CHECK_MS"], Whole(0, 24 * HOUR),
            "300000", "The time between spoken notes that a long task is still under way; 0 for none.";
        MAX_SCHEDULED: Whole<usize> = ["QWEN_AUDIO_AGENT_REMINDER_MAX_PER_OWNER"], Whole(1, 1000), "50",
            "Reminders and scheduled tasks that one owner may have waiting.";
        SESSION_TTL_MS: Whole<Millis> = ["QWEN_AUDIO_AGENT_SESSION_TTL_MS"], Whole(1, YEAR), "21600000",
            "How long an idle conversation keeps its history, attachments and standing permission.";
        MAX_SESSIONS: Whole<usize> = ["QWEN_AUDIO_AGENT_MAX_SESSIONS"], Whole(1, 100_000), "500",
            "Conversations kept.";
    }
    "Announcements" {
        RESULT_CONTEXT_MAX_CHARS: Whole<usize> = ["QWEN_AUDIO_AGENT_RESULT_CONTEXT_MAX_CHARS"], Whole(100, 24_000),
            "6000", "How much of one batch of results the voice model is shown.";
        MAX_BATCH_ITEMS: Whole<usize> = ["QWEN_AUDIO_AGENT_ANNOUNCEMENT_MAX_BATCH_ITEMS"], Whole(1, 32), "8",
            "Results in one announcement.";
        QUIET_MS: Whole<Millis> = ["QWEN_AUDIO_AGENT_ANNOUNCEMENT_QUIET_MS"], Whole(0, 60_000), "350",
            "The silence after playback before anything is announced.";
        ACK_TIMEOUT_MS: Whole<Millis> = ["QWEN_AUDIO_AGENT_ANNOUNCEMENT_ACK_TIMEOUT_MS"], Whole(1, HOUR), "120000",
            "How long an announcement may take to begin playing.";
        MAX_RETRIES: Whole<u32> = ["QWEN_AUDIO_AGENT_ANNOUNCEMENT_MAX_RETRIES"], Whole(0, 100), "8",
            "Further tries before a result is shown as unheard.";
        DESKTOP_NOTIFICATIONS: Switch = ["QWEN_AUDIO_AGENT_DESKTOP_NOTIFICATIONS"], Switch, "on",
            "In `personal` mode, notifies the desktop of a result or a question that has nobody listening.";
        OFFLINE_NOTIFICATION_DELAY_MS: Whole<Millis> = ["QWEN_AUDIO_AGENT_OFFLINE_NOTIFICATION_DELAY_MS"],
            Whole(0, HOUR), "5000", "How long that waits for a listener.";
    }
    "Memory and tools" {
        PERSONA_PATH: Optional<Text> = ["QWEN_AUDIO_AGENT_ASSISTANT_PROFILE_PATH"], Optional(Text), "",
            "The assistant's persona. Unset: `ASSISTANT.md` in the data folder.";
        USER_PATH: Optional<Text> = ["QWEN_AUDIO_AGENT_USER_MODEL_PATH"], Optional(Text), "",
            "The user's standing wishes, in `personal` mode. Unset: `USER.md` in the data folder.";
        MEMORY_PATH: Optional<Text> = ["QWEN_AUDIO_AGENT_MEMORY_PATH"], Optional(Text), "",
            "The facts that are remembered, in `personal` mode. Unset: `MEMORY.md` in the data folder.";
        MEMORY_AUTO: Switch = ["QWEN_AUDIO_MEMORY_AUTO"], Switch, "on",
            "Has a text model, if there is one, review each conversation for things to remember.";
        MEMORY_URL: Optional<HttpUrl> = ["QWEN_AUDIO_MEMORY_BASE_URL"], Optional(HttpUrl), "",
            "That model's OpenAI-compatible endpoint. Unset: DashScope's if the voice is DashScope at its default \
             address, or else none.";
        MEMORY_MODEL: Name = ["QWEN_AUDIO_MEMORY_MODEL"], Name, "qwen-flash", "That model's name.";
        MEMORY_KEY: Optional<Key> = ["QWEN_AUDIO_MEMORY_API_KEY"], Optional(Key), "",
            "Its key. Unset: `DASHSCOPE_API_KEY` for an endpoint of DashScope's, or else none.";
        MCP_CONFIG: Optional<Text> = ["QWEN_AUDIO_FRONTEND_MCP_CONFIG"], Optional(Text), "",
            "A JSON file that gives the voice model tools from MCP servers. `docs/tools.md` describes it.";
    }
    "Logs" {
        LOG_LEVEL: OneOf<LevelFilter> = ["QWEN_AUDIO_LOG_LEVEL"], OneOf(&[
            ("trace", LevelFilter::TRACE), ("debug", LevelFilter::DEBUG), ("info", LevelFilter::INFO),
            ("warn", LevelFilter::WARN), ("error", LevelFilter::ERROR), ("off", LevelFilter::OFF),
        ]), "info", "The least that is logged.";
        LOG_DIR: Optional<Text> = ["QWEN_AUDIO_LOG_DIR"], Optional(Text), "",
            "Where the log is written. Unset: `logs` in the configuration folder.";
        LOG_MAX_BYTES: Whole<usize> = ["QWEN_AUDIO_LOG_MAX_BYTES"], Whole(1024, 1 << 30), "10485760",
            "The size at which a new log file is begun.";
        LOG_MAX_FILES: Whole<usize> = ["QWEN_AUDIO_LOG_MAX_FILES"], Whole(1, 100), "5", "Log files kept.";
        LOG_CONSOLE: Switch = ["QWEN_AUDIO_LOG_CONSOLE"], Switch, "off", "Logs to the terminal.";
        LOG_FILE: Switch = ["QWEN_AUDIO_LOG_FILE"], Switch, "on", "Logs to the file.";
    }
}
