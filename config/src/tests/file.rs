//! Where values come from, and how `config.env` may be written.

use std::path::Path;

use proptest::prelude::*;

use super::*;

#[test]
fn the_command_line_beats_the_environment_which_beats_the_file() {
    let home = Home::with("A=file\nB=file\nC=file\nD=file\n");
    let environment = home.load(&[("A", "process"), ("B", "process"), ("D", "")], &[("A", "flag")]).unwrap();
    assert_eq!(
        ["A", "B", "C", "D"].map(|name| environment.get(name)),
        [Some("flag"), Some("process"), Some("file"), None]
    );
    assert_eq!(home.shorten(&environment.source("C").to_string()), "config.env, line 3");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for file in [
        "PORT=4000",
        "\u{feff}PORT=4000\r\n",
        "# the port\r\rPORT=4000\r",
        "export PORT=\"4000\"\n",
        "  PORT = '4000'  # mine\n\n",
        "PORT=1\nPORT=4000\n",
        "# PORT=\"3101\nPORT=4000\n# the \"usual\" one\n",
    ] {
        assert_eq!(read(file).port, 4000, "{file:?}");
    }
}

#[test]
fn nothing_is_interpolated() {
    let environment = Home::with("A=$HOME\nB=\"${HOME}$(id)\"\nC=[\"a b\"]").load(&[], &[]).unwrap();
    assert_eq!(["A", "B", "C"].map(|name| environment.get(name).unwrap()), ["$HOME", "${HOME}$(id)", "[\"a b\"]"]);
}

#[test]
fn a_file_that_cannot_be_read_says_where_and_why() {
    assert!(refusal("A=1\n\nPORT: 4000").starts_with("config.env, line 3: invalid syntax. Write each setting as"));
    assert!(refusal("DASHSCOPE_API_KEY=\"sk-1\nA=1").starts_with("config.env, line 1: unterminated quote."));
    assert!(refusal(b"\xff\xfeP\0").contains("UTF-8"));
    assert!(refusal("#".repeat((1 << 20) + 1)).contains("too large"));
}

#[test]
fn folders_follow_the_variables() {
    let folders = |variables: &[(&str, &str)]| {
        let home = Home::with("");
        let paths = home.load(variables, &[]).unwrap().paths().clone();
        [paths.config_dir, paths.data_dir].map(|path| path.strip_prefix(home.0.path()).unwrap().to_owned())
    };
    assert_eq!(folders(&[("XDG_CONFIG_HOME", "relative")]), [".config/qwaudio"; 2].map(Path::new));
    assert_eq!(folders(&[("QWAUDIO_CONFIG_DIR", "~/a")]), ["a"; 2].map(Path::new));
    assert_eq!(folders(&[("QWAUDIO_CONFIG_DIR", "~/a"), ("QWAUDIO_DATA_DIR", "~/b")]), ["a", "b"].map(Path::new));

    let base = TempDir::new().unwrap();
    let environment = Environment::load(pairs(&[("XDG_CONFIG_HOME", base.path().to_str().unwrap())]), []).unwrap();
    assert_eq!(environment.paths().config_dir, base.path().join("qwaudio"));
    assert!(matches!(Environment::load([], []), Err(ConfigError::NoHome)));
}

#[cfg(unix)]
#[test]
fn what_is_created_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let home = Home::with("");
    let variables = [("QWAUDIO_CONFIG_DIR", "~/new"), ("QWEN_AUDIO_AGENT_IDENTITY_MODE", "browser")];
    let paths = Settings::read(&home.load(&variables, &[]).unwrap()).unwrap().paths;
    paths.create().unwrap();
    let made = [paths.config_dir.clone(), paths.store(), paths.logs(), paths.workspace(), paths.state_file()];
    assert_eq!(
        made.map(|path| fs::metadata(path).unwrap().permissions().mode() & 0o777),
        [0o700, 0o700, 0o700, 0o700, 0o600]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_file_gives_settings_or_a_printable_error(file in r#"((PORT|HOST|export |QWEN_AUDIO_)?[='"\\#\n]?(?s:.){0,3}){0,8}"#) {
        let said = Home::with(file).settings().map_or_else(|error| error.to_string(), |settings| settings.notices.concat());
        prop_assert!(!said.contains(char::is_control), "{said:?}");
    }
}
