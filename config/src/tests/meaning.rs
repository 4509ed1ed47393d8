//! What the variables amount to.

use super::*;
use crate::{Identity, VoiceSettings};

fn voice(file: &str) -> String {
    match read(file).voice {
        VoiceSettings::Embedded => "embedded".into(),
        VoiceSettings::DashScope(voice) | VoiceSettings::OpenAi(voice) => {
            format!("{} {} {:?} {}", voice.url, voice.model, voice.voice, voice.key.expose())
        }
        VoiceSettings::SpeechToSpeech { url, key } => format!("{url} {key:?}"),
    }
}

#[test]
fn audio_goes_only_to_a_service_that_the_user_set_up() {
    let beijing = "wss://dashscope.aliyuncs.com/api-ws/v1/realtime";
    for (file, expected) in [
        ("", "embedded"),
        ("DASHSCOPE_API_KEY=\nOPENAI_API_KEY=o\nS2S_REALTIME_URL=ws://127.0.0.1:1", "embedded"),
        ("DASHSCOPE_API_KEY=d\nQWEN_AUDIO_REALTIME_PROVIDER=embedded", "embedded"),
        ("DASHSCOPE_API_KEY=d", &format!("{beijing} qwen-audio-3.0-realtime-plus None d")),
        (
            "DASHSCOPE_API_KEY=d\nQWEN_AUDIO_REALTIME_API_KEY=r\nDASHSCOPE_WORKSPACE_ID=ws-1",
            "wss://ws-1.cn-beijing.maas.aliyuncs.com/api-ws/v1/realtime qwen-audio-3.0-realtime-plus None r",
        ),
        (
            "DASHSCOPE_API_KEY=d\nQWEN_AUDIO_REALTIME_MODEL=qwen3.5-omni-flash-realtime\nQWEN_AUDIO_REALTIME_VOICE=longanqian",
            &format!("{beijing} qwen3.5-omni-flash-realtime Some(\"Ethan\") d"),
        ),
        (
            "QWEN_AUDIO_REALTIME_PROVIDER=OpenAI\nDASHSCOPE_API_KEY=d\nOPENAI_API_KEY=o",
            "wss://api.openai.com/v1/realtime gpt-realtime Some(\"marin\") o",
        ),
        ("QWEN_AUDIO_REALTIME_PROVIDER=s2s\nDASHSCOPE_API_KEY=d", "ws://127.0.0.1:8765/v1/realtime None"),
    ] {
        assert_eq!(voice(file), expected, "{file}");
    }
}

#[test]
fn a_bad_value_is_named_with_its_line_and_what_would_do() {
    for (file, expected) in [
        ("\nPORT=80a", "PORT (config.env, line 2) is \"80a\". It must be a whole number from 0 to 65535."),
        (
            "QWEN_AUDIO_AGENT_IDENTITY_MODE=shared",
            "QWEN_AUDIO_AGENT_IDENTITY_MODE (config.env, line 1) is \"shared\". It must be one of personal, browser.",
        ),
        (
            "DASHSCOPE_API_KEY=d\nQWEN_AUDIO_REALTIME_URL=https://a.example",
            "QWEN_AUDIO_REALTIME_URL (config.env, line 2) is \"https://a.example\". It must be a ws:// or wss:// address.",
        ),
        (
            "DASHSCOPE_API_KEY=my secret",
            "DASHSCOPE_API_KEY (config.env, line 1) is not valid. It must be a key of up to 4096 ASCII characters with no spaces.",
        ),
        (
            "QWEN_AUDIO_REALTIME_PROVIDER=openai\nDASHSCOPE_API_KEY=d",
            "OPENAI_API_KEY is not set, and the OpenAI voice needs it. Add it to config.env.",
        ),
    ] {
        assert_eq!(refusal(file), expected);
    }
}

#[test]
fn origins_are_bare_and_exact() {
    let origins = read("QWEN_AUDIO_AGENT_ALLOWED_ORIGINS=https://A.example:443/, http://b.example:81,").allowed_origins;
    assert_eq!(
        origins.iter().map(|url| url.as_str()).collect::<Vec<_>>(),
        ["https://a.example/", "http://b.example:81/"]
    );
    for bad in ["*", "null", "a.example", "https://*.example", "https://a.example/app", "https://me@a.example"] {
        assert!(refusal(format!("QWEN_AUDIO_AGENT_ALLOWED_ORIGINS={bad}")).contains("no path or wildcard"), "{bad}");
    }
}

#[test]
fn a_variable_that_will_not_do_what_it_says_is_remarked_on() {
    for (file, expected) in [
        (
            "DASHSCOPE_APIKEY=d",
            "DASHSCOPE_APIKEY (config.env, line 1) is not a setting. Did you mean DASHSCOPE_API_KEY?",
        ),
        ("port=1", "port (config.env, line 1) is not a setting. Did you mean PORT?"),
        (
            "QWEN_AUDIO_PROVIDER=s2s",
            "QWEN_AUDIO_PROVIDER (config.env, line 1) is not a setting. Did you mean QWEN_AUDIO_REALTIME_PROVIDER?",
        ),
        ("QWEN_AUDIO_ORB_SKIN=a", "QWEN_AUDIO_ORB_SKIN (config.env, line 1) is ignored: there is no desktop app."),
        (
            "QWAUDIO_DATA_DIR=/a",
            "QWAUDIO_DATA_DIR (config.env, line 1) is ignored: it says where this file is, so set it in the environment.",
        ),
        ("QWEN_AUDIO_AGENT_COMPUTER_USE=off\nAGENT_TIMEOUT_MS=\nANTHROPIC_API_KEY=a\nPORT=1", ""),
    ] {
        let home = Home::with(file);
        assert_eq!(home.shorten(&home.settings().unwrap().notices.concat()), expected);
    }
    let environment = Home::with("").load(&[("POST", "another program's")], &[]).unwrap();
    assert!(Settings::read(&environment).unwrap().notices.is_empty());
}

#[test]
fn the_cookie_secret_is_generated_once_and_keeps_its_neighbours() {
    let home = Home::with("QWEN_AUDIO_AGENT_IDENTITY_MODE=browser");
    let state_file = home.load(&[], &[]).unwrap().paths().state_file();
    fs::write(&state_file, "OTHER=1").unwrap();
    let first = home.settings().unwrap();
    let Identity::Browser { secret } = &first.identity else { panic!("{first:?}") };
    assert_eq!(first.secrets().collect::<Vec<_>>(), [secret.expose()]);
    assert_eq!(secret.expose().len(), 64);
    assert_eq!(home.settings().unwrap().identity, first.identity);
    assert_eq!(Environment::from_file(&state_file).unwrap().get("OTHER"), Some("1"));
}

#[test]
fn secrets_are_listed_for_scrubbing_and_never_printed() {
    let home = Home::with("ANTHROPIC_API_KEY=hidden-one\nDASHSCOPE_API_KEY=hidden-two\nSORT_KEY=name");
    let (environment, settings) = (home.load(&[], &[]).unwrap(), home.settings().unwrap());
    assert_eq!(settings.secrets().collect::<Vec<_>>(), ["hidden-one", "hidden-two"]);
    assert!(!format!("{environment:?} {settings:?}").contains("hidden"));
}
