//! What a released version has stored must open in every later one.

use std::sync::Arc;

use qwenaudio_protocol::{
    realtime::Purpose,
    task::{Delivery, TaskKind, TaskStatus},
};

use super::world::{OWNER, World, pass};
use crate::store::{Disk, Durability, Storage, StoreError, Write};

fn raw(key: &str, bytes: Vec<u8>) -> Write {
    Write { key: key.replace('/', "\0"), value: Some(Arc::new(move || Ok(bytes.clone()))) }
}

/// Each line is a key, with `/` for its separator, a record's version, and its JSON. Lines are only ever added.
const FORMAT_1: &str = include_str!("format-1.txt");

#[tokio::test(start_paused = true)]
async fn records_of_format_1_are_read_whole() {
    let mut world = World::new().await;
    let writes = FORMAT_1.lines().map(|line| {
        let [key, version, json] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        raw(key, [&[version.parse().unwrap()], json.as_bytes()].concat())
    });
    world.disk.apply(writes.collect(), Durability::Synced).await.unwrap();
    world.cut_power(0).await;

    let done = world.task(&"done".into()).await;
    assert_eq!((done.result.as_deref(), done.notification_outcome), (Some("Built."), Some(Delivery::Heard)));
    assert_eq!((done.artifacts.len(), done.activity.len()), (3, 5));
    assert_eq!(world.task(&"open".into()).await.status, TaskStatus::Failed);
    assert_eq!(world.task(&"daily".into()).await.series_id, Some("daily".into()));
    world.gateway.retry(&OWNER.into(), &"open".into()).await.unwrap();
    world.settle().await;
    assert_eq!(world.runs[0].work.attachments.len(), 2);
    let mut caller = world.caller().await;
    assert_eq!(caller.line.as_ref().unwrap().setup.history.len(), 1);
    assert!(matches!(caller.asked_within(0).await, Some(Purpose::Announce(_))));

    assert_eq!(world.task(&"call".into()).await.kind, TaskKind::ToolCall);
    let show = serde_json::from_str(r#"{"action":"show","list":"shopping"}"#).unwrap();
    assert_eq!(serde_json::json!(world.gateway.notes(&OWNER.into(), show).await.unwrap())["items"][0], "milk");
    drop(caller);
    pass(2000).await;
    assert!(world.extractor.inputs.load().is_empty() && world.files.audit.load().is_empty(), "it was reviewed before");
}

#[tokio::test]
async fn the_disk_keeps_small_and_large_values_and_refuses_a_newer_format() {
    let folder = tempfile::tempdir().unwrap();
    let large: Vec<_> = (0..1 << 20).map(|n: u32| n as u8).collect();
    let disk = Disk::open(folder.path()).unwrap();
    disk.apply(vec![raw("a/1", large.clone()), raw("a/2", vec![2]), raw("ab/1", vec![3])], Durability::Synced)
        .await
        .unwrap();
    disk.apply(vec![Write { key: "a\x002".into(), value: None }], Durability::Written).await.unwrap();
    assert!(disk.scan("a\0").await.unwrap() == [("a\x001".into(), large)]);
    assert_eq!(disk.keys("").await.unwrap().len(), 2);

    std::fs::write(folder.path().join("format"), "2").unwrap();
    assert_eq!(Disk::open(folder.path()).err(), Some(StoreError::Newer));
}
