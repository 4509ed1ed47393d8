//! Starting, stopping, crashing, and looking inside.

use std::fs;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{
    World,
    agent::ScriptedAgent,
    is_running,
    provider::{KEY, Provider},
    until,
};

async fn refusal(world: &World) -> String {
    let output = world.command().output().await.unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[tokio::test]
async fn a_config_folder_has_one_gateway_and_its_lease_says_which() {
    let mut world = World::new();
    world.start().await;
    let path = world.config_dir().join("gateway.lock");
    let lease: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
    assert_eq!(lease["origin"], world.origin);
    assert_eq!(lease["instanceId"], world.get("/api/health").await["gatewayInstanceId"]);
    assert!(refusal(&world).await.contains(&format!("already running at {}", world.origin)));

    world.crash_and_restart().await;
    assert!(world.signal(Signal::INT).await);
    assert!(!path.exists());
}

#[tokio::test]
async fn a_start_that_cannot_work_names_the_cause() {
    let mut world = World::new();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    world.set("PORT", port);
    assert!(refusal(&world).await.contains(&format!("Port {port} is taken")));

    world.env.remove("PORT");
    fs::write(world.config_dir().join("config.env"), "# mine\nPORT=eighty\n").unwrap();
    let error = refusal(&world).await;
    assert!(error.contains("config.env") && error.contains("PORT") && error.contains('2'), "{error}");

    world.set("PORT", 0);
    fs::write(world.config_dir().join("store/format"), "99\n").unwrap();
    assert!(refusal(&world).await.contains("written by a newer qwenaudio"));
}

#[tokio::test]
async fn however_the_gateway_ends_its_agent_ends_and_nothing_stored_is_lost() {
    for signal in [Signal::TERM, Signal::KILL] {
        let mut world = World::new();
        world.set("QWEN_AUDIO_LOG_LEVEL", "trace");
        let (provider, agent) = (Provider::serve(&mut world).await, ScriptedAgent::serve(&mut world).await);
        world.start().await;
        let (mut client, mut link) = provider.voice(&world).await;
        for objective in ["count the sheep", "shear the sheep", "sell the wool"] {
            link.request(objective).await;
        }
        let mut process = agent.started().await;
        let prompt = process.prompt().await;
        client.send(json!({"type": "mute"}));
        client.mention("available").await;
        process.finish(&prompt, "There are forty.", "end_turn");
        process.prompt().await;

        assert_eq!(world.signal(signal).await, signal == Signal::TERM);
        until("the agent's end", async || (!is_running(process.pid)).then_some(())).await;
        assert!(!fs::read_to_string(world.config_dir().join("logs/qwenaudio.log")).unwrap().contains(KEY));

        world.start().await;
        let tasks = world.get("/api/tasks").await["tasks"].take();
        let statuses: Vec<_> = tasks.as_array().unwrap().iter().map(|task| &task["status"]).collect();
        assert_eq!(statuses, ["failed", "failed", "completed"]);
        let (mut client, mut link) = provider.voice(&world).await;
        link.0.mention("There are forty.").await;
        for _ in 0..3 {
            client.next("task.notification.delivered").await;
        }
        assert_eq!(world.get("/api/history").await["messages"][0]["content"], "count the sheep");
        assert_eq!(world.get("/api/timeline").await["items"][0]["content"], "There are forty.");
    }
}

#[tokio::test]
async fn the_actors_command_shows_the_tree_and_its_restarts() {
    let mut world = World::new();
    world.set("QWEN_AUDIO_AGENT_DEBUG_FAULTS", 1);
    let provider = Provider::serve(&mut world).await;
    world.start().await;
    let (mut client, _link) = provider.voice(&world).await;
    let actors = world.get("/api/debug/actors").await["actors"].take();
    let voice =
        actors.as_array().unwrap().iter().find(|actor| actor["kind"] == "voice").unwrap()["id"].as_str().unwrap();
    assert_eq!(world.post(&format!("/api/debug/actors/{voice}/crash"), json!({})).await.status, 200);
    let _link = provider.accept().await;
    client.next("voice.ready").await;

    let shown = String::from_utf8(world.command().arg("actors").output().await.unwrap().stdout).unwrap();
    let branches: Vec<_> = shown.lines().skip(1).map(|line| line.split('-').next().unwrap()).collect();
    let owner = ["└─ owner", "   ├─ outbox", "   ├─ lane", "   ├─ keeper", "   └─ voice", "      └─ link"];
    assert_eq!(branches, [&["gateway", "├─ store", "├─ scheduler", "├─ backend"][..], &owner].concat());
    let row: Vec<_> = shown.lines().find(|line| line.contains(voice)).unwrap().split_whitespace().collect();
    assert_eq!(row[5], "1", "{shown}");
}
