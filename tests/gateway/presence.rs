//! Reminders, suspension and desktop notifications, through the real binary.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::json;

use crate::support::{World, provider::Provider, until};

#[tokio::test]
async fn a_reminder_outlives_the_process_and_reaches_the_desktop_as_plain_text() {
    let mut world = World::new();
    let provider = Provider::serve(&mut world).await;
    let (bin, shown) = (world.home.path().join("bin"), world.home.path().join("shown"));
    fs::create_dir(&bin).unwrap();
    for program in ["notify-send", "osascript"].map(|name| bin.join(name)) {
        fs::write(&program, "#!/bin/sh\nprintf '%s\\n' \"$@\" > \"$HOME/new\" && mv \"$HOME/new\" \"$HOME/shown\"\n")
            .unwrap();
        fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    }
    world.set("PATH", format!("{}:/bin:/usr/bin", bin.display()));
    world.set("QWEN_AUDIO_AGENT_OFFLINE_NOTIFICATION_DELAY_MS", 0);
    world.start().await;

    let reminder =
        |zone| json!({"reminder": "--tea $(at once)", "executeAt": jiff::Timestamp::now(), "timeZone": zone});
    assert_eq!(world.post("/api/reminders", reminder("Moon/Base")).await.status, 400);
    assert_eq!(world.post("/api/reminders", reminder("Asia/Kolkata")).await.body["kind"], "reminder");
    let arguments = until("the notification", async || fs::read_to_string(&shown).ok()).await;
    assert!(arguments.ends_with("\nReminder\n--tea $(at once)\n"), "{arguments}");

    world.crash_and_restart().await;
    let (_client, mut link) = provider.voice(&world).await;
    assert!(link.0.mention("--tea").await.to_string().contains("+05:30"));
}

#[tokio::test]
async fn another_program_takes_the_microphone_and_gives_it_back() {
    let mut world = World::new();
    let provider = Provider::serve(&mut world).await;
    world.start().await;
    let (mut client, _link) = provider.voice(&world).await;
    assert_eq!(world.post("/api/input/suspend", json!({})).await.body["code"], "QWAUDIO_INPUT_OWNER_REQUIRED");

    let hold = json!({"owner": "dictation", "ttlMs": 300_000});
    assert_eq!(world.post("/api/input/suspend", hold.clone()).await.body["suspended"], true);
    assert_eq!(client.next("playback.clear").await["reason"], "input_suspended");
    assert_eq!(client.next("input.suspend").await["owner"], "dictation");
    assert_eq!(world.get("/api/health").await["inputSuspension"], world.get("/api/input").await);
    assert_eq!(world.post("/api/input/resume", hold).await.body["suspended"], false);
    client.next("input.resume").await;
}
