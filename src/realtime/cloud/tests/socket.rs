//! How the socket shell ends, against loopback servers that misbehave.

use futures::SinkExt;
use qwenaudio_protocol::{
    audio::Audio,
    realtime::{Closed, Event},
};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_tungstenite::tungstenite::{Message, protocol::CloseFrame};

use super::{
    server::{Link, accept, listen},
    *,
};

#[track_caller]
fn assert_closed(closed: Closed, kind: &str, words: &str) {
    let shown = format!("{closed:?}");
    assert!(shown.starts_with(kind) && shown.contains(words) && !shown.contains(KEY), "{shown}");
}

#[tokio::test]
async fn a_refused_upgrade_is_fatal_unless_waiting_can_help() {
    for (status, body, kind, words) in [
        (401, KEY, "Fatal", "Check THE_API_KEY"),
        (403, r#"{"code":"Model.AccessDenied"}"#, "Fatal", "Check QWEN_AUDIO_REALTIME_MODEL"),
        (404, "", "Fatal", "Check QWEN_AUDIO_REALTIME_BASE_URL"),
        (429, r#"{"error":{"code":"insufficient_quota"}}"#, "Fatal", "no quota"),
        (429, "", "Dropped", "HTTP 429"),
        (503, "", "Dropped", "HTTP 503"),
    ] {
        let (listener, provider) = listen(Vendor::Audio, "ws").await;
        let link = Link::open(&provider, Medium::Speech);
        let mut request = BufReader::new(listener.accept().await.unwrap().0).lines();
        while request.next_line().await.unwrap().is_some_and(|line| !line.is_empty()) {}
        let answer = format!("HTTP/1.1 {status} No\r\ncontent-length: {}\r\n\r\n{body}", body.len());
        request.get_mut().write_all(answer.as_bytes()).await.unwrap();
        assert_closed(link.closed.await.unwrap(), kind, words);
    }
}

#[tokio::test]
async fn the_reason_for_a_close_decides_what_follows() {
    let close = |code: u16, reason: &str| Message::Close(Some(CloseFrame { code: code.into(), reason: reason.into() }));
    for (last_words, kind, words) in [
        (close(1007, "no response was generated for 180 seconds"), "Expired", ""),
        (close(1008, "All session slots are in use"), "Dropped", "no free session"),
        (close(1009, "Message too big"), "Dropped", "1009"),
        (Message::text("x".repeat((4 << 20) + 1)), "Dropped", "too long"),
        (Message::binary("noise"), "Dropped", "lost the connection"),
    ] {
        let (listener, provider) = listen(Vendor::OpenAi, "ws").await;
        let link = Link::open(&provider, Medium::Speech);
        // It may hang up before it has read all of this.
        accept(Vendor::OpenAi, &listener).await.send(last_words).await.ok();
        assert_closed(link.closed.await.unwrap(), kind, words);
    }
}

#[tokio::test]
async fn a_secure_address_is_spoken_to_in_tls() {
    const HANDSHAKE_RECORD: u8 = 22;
    let (listener, provider) = listen(Vendor::Audio, "wss").await;
    let mut link = Link::open(&provider, Medium::Speech);
    let stream = tokio::select! {
        accepted = listener.accept() => accepted.unwrap().0,
        closed = &mut link.closed => panic!("{closed:?}"),
    };
    assert_eq!(BufReader::new(stream).fill_buf().await.unwrap()[0], HANDSHAKE_RECORD);
    assert_closed(link.closed.await.unwrap(), "Dropped", "cannot be reached at wss://127.0.0.1:");
}

#[tokio::test]
async fn a_provider_that_never_speaks_is_given_up() {
    let (listener, provider) = listen(Vendor::Audio, "ws").await;
    let link = Link::open(&provider, Medium::Speech);
    let _silent = accept(Vendor::Audio, &listener).await;
    tokio::time::pause();
    assert_closed(link.closed.await.unwrap(), "Dropped", "in time");
}

#[tokio::test]
async fn a_provider_that_stops_reading_is_given_up() {
    let (listener, provider) = listen(Vendor::SpeechToSpeech, "ws").await;
    let mut link = Link::open(&provider, Medium::Speech);
    let mut deaf = accept(Vendor::SpeechToSpeech, &listener).await;
    deaf.send(Message::text(r#"{"type":"session.created"}"#)).await.unwrap();
    link.until(|event| *event == Event::Ready).await;
    tokio::time::pause();
    let audio = Audio::from_pcm(vec![0; 48_000]);
    while link.commands.send(Command::Audio(audio.clone())).await.is_ok() {}
    assert_closed(link.closed.await.unwrap(), "Dropped", "did not answer in time");
}
