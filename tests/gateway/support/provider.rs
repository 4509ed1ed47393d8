//! A voice service in DashScope's dialect, whose model is the test. It says "Fine." whenever it is asked to speak.

use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{Peer, World, patiently};

pub const KEY: &str = "voice-key-for-tests";

pub struct Provider(TcpListener);

/// One connection from the gateway.
pub struct Link(pub Peer);

fn fresh(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}

fn response(parts: Vec<Value>) -> Vec<Value> {
    let id = fresh("resp");
    let parts = parts.into_iter().map(|mut part| {
        part["response_id"] = id.as_str().into();
        part
    });
    let created = json!({"type": "response.created", "response": {"id": id}});
    let done = json!({"type": "response.done", "response": {"id": id, "status": "completed"}});
    [created].into_iter().chain(parts).chain([done]).collect()
}

fn speech(words: &str) -> Vec<Value> {
    vec![
        json!({"type": "response.audio_transcript.delta", "delta": words}),
        json!({"type": "response.audio.delta", "delta": "AQACAAMA"}),
        json!({"type": "response.audio_transcript.done", "transcript": words}),
    ]
}

fn answer(event: &Value) -> Vec<Value> {
    match event["type"].as_str() {
        Some("session.update") => vec![json!({"type": "session.updated", "session": event["session"]})],
        Some("conversation.item.create") => vec![json!({"type": "conversation.item.created", "item": event["item"]})],
        Some("response.create") => response(speech("Fine.")),
        _ => Vec::new(),
    }
}

impl Provider {
    pub async fn serve(world: &mut World) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        world.set("QWEN_AUDIO_REALTIME_BASE_URL", format!("ws://{}/realtime", listener.local_addr().unwrap()));
        world.set("DASHSCOPE_API_KEY", KEY);
        Self(listener)
    }

    pub async fn accept(&self) -> Link {
        let (socket, _) = patiently("a connection to the provider", self.0.accept()).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let link = Peer::on_socket(tokio_tungstenite::accept_async(socket).await.unwrap(), answer);
        link.send(json!({"type": "session.created", "session": {}}));
        Link(link)
    }

    /// A client that holds the voice, and its link.
    pub async fn voice(&self, world: &World) -> (Peer, Link) {
        let mut client = world.client().await;
        let link = self.accept().await;
        client.next("voice.ready").await;
        (client, link)
    }
}

impl Link {
    fn turn(&self, said: &str, parts: Vec<Value>) {
        let item = fresh("item");
        let heard = [
            json!({"type": "input_audio_buffer.speech_started", "item_id": item}),
            json!({"type": "input_audio_buffer.speech_stopped", "item_id": item}),
            json!({"type": "conversation.item.input_audio_transcription.completed", "item_id": item, "transcript": said}),
        ];
        heard.into_iter().chain(response(parts)).for_each(|event| self.0.send(event));
    }

    /// The user says something, and the model answers in words.
    pub fn chat(&self, said: &str, reply: &str) {
        self.turn(said, speech(reply));
    }

    /// The user says something, and the model calls a tool. Gives the tool's output.
    pub async fn call(&mut self, said: &str, name: &str, arguments: Value) -> Value {
        let (id, kind) = (fresh("call"), "response.function_call_arguments.done");
        let call = json!({"type": kind, "call_id": id, "name": name, "arguments": arguments.to_string()});
        self.turn(said, [speech("One moment."), vec![call]].concat());
        let output = self.0.wait("a tool's output", |event| event["item"]["call_id"] == id).await;
        output["item"]["output"].as_str().unwrap().parse().unwrap()
    }

    /// Gives the new task's id.
    pub async fn request(&mut self, objective: &str) -> String {
        let output = self.call(objective, "spawn_thinking", json!({"objective": objective})).await;
        output["task_id"].as_str().unwrap_or_else(|| panic!("{output}")).into()
    }
}
