//! One client together with its voice provider: both ends of a voice session.

use futures::channel::mpsc::{UnboundedSender, unbounded};
use qwenaudio_protocol::{
    audio::Audio,
    ids::{OwnerId, ResponseId, TaskId, UtteranceId},
    realtime::{Closed, Command, Event, Fact, Purpose, ResponseEnd},
    tools::{ToolCall, ToolOutput},
    wire::{ClientEvent, Hello, ServerEvent},
};
use serde_json::Value;
use tokio::sync::mpsc;

use super::{fakes::Line, pass, settle};
use crate::{
    Gateway,
    client::{self, Outgoing},
};

pub struct Caller {
    pub owner: OwnerId,
    name: String,
    socket: UnboundedSender<ClientEvent>,
    pub outgoing: Outgoing,
    pub lines: mpsc::UnboundedReceiver<Line>,
    pub line: Option<Line>,
    /// Every command that has been looked at, on any line.
    commands: Vec<Command>,
    requests_seen: usize,
    names: u32,
}

impl Caller {
    pub fn new(
        gateway: &Gateway,
        owner: &str,
        session: &str,
        hello: Hello,
        lines: mpsc::UnboundedReceiver<Line>,
    ) -> Self {
        let ((socket, events), (sink, outgoing)) = (unbounded(), client::channel());
        let (gateway, id, session) = (gateway.clone(), owner.into(), session.into());
        tokio::spawn(async move { gateway.serve(id, session, events, &sink).await });
        let (owner, name) = (owner.into(), hello.locale.clone().unwrap());
        let caller =
            Self { owner, name, socket, outgoing, lines, line: None, commands: Vec::new(), requests_seen: 0, names: 0 };
        caller.send(ClientEvent::Connect(hello));
        caller
    }

    pub fn fresh<T: From<String>>(&mut self) -> T {
        self.names += 1;
        format!("{}-{}", self.name, self.names).into()
    }

    pub fn send(&self, event: ClientEvent) {
        let _ = self.socket.unbounded_send(event);
    }

    pub fn emit(&self, event: Event) {
        self.line.as_ref().map(|line| line.events.send(event).is_ok());
    }

    pub fn hang_up(&mut self, why: Closed) {
        self.commands();
        self.line.take().map(|line| line.close.send(why));
    }

    pub fn sound(&self, response: &ResponseId, words: &str) {
        self.emit(Event::Text { response: response.clone(), delta: words.into() });
        self.emit(Event::Audio { response: response.clone(), audio: Audio::from_pcm(vec![1; 480]) });
    }

    pub async fn does(&self, event: ClientEvent) {
        self.send(event);
        settle().await;
    }

    pub async fn provider(&self, event: Event) {
        self.emit(event);
        settle().await;
    }

    /// Takes the session's next connection, whenever it comes.
    pub async fn reconnect(&mut self) {
        self.commands();
        let line = tokio::time::timeout(std::time::Duration::from_secs(60), self.lines.recv());
        self.line = Some(line.await.expect("it did not connect").unwrap());
        self.provider(Event::Ready).await;
    }

    /// The client's events since the last look, as JSON.
    pub fn events(&mut self) -> Vec<Value> {
        std::iter::from_fn(|| self.outgoing.try_recv()).map(|event: ServerEvent| serde_json::json!(event)).collect()
    }

    /// Those events' types, each with its state if it has one.
    pub fn event_types(&mut self) -> Vec<String> {
        let name = |event: Value| {
            [&event["type"], &event["state"]].iter().filter_map(|it| it.as_str()).collect::<Vec<_>>().join(" ")
        };
        self.events().into_iter().map(name).collect()
    }

    pub fn commands(&mut self) -> &[Command] {
        let line = &mut self.line;
        self.commands.extend(std::iter::from_fn(|| line.as_mut()?.commands.try_recv().ok()));
        &self.commands
    }

    pub fn facts(&mut self) -> Vec<Fact> {
        self.commands()
            .iter()
            .filter_map(|it| if let Command::Tell(fact) = it { Some(fact.clone()) } else { None })
            .collect()
    }

    /// What the provider has been asked to say since the last look, or within `ms`.
    pub async fn asked_within(&mut self, ms: u64) -> Option<Purpose> {
        pass(ms).await;
        self.commands();
        let unseen = &self.commands[std::mem::replace(&mut self.requests_seen, self.commands.len())..];
        let mut asked = unseen
            .iter()
            .filter_map(|it| if let Command::Respond(purpose) = it { Some(purpose.clone()) } else { None });
        let first = asked.next();
        assert_eq!(asked.next(), None, "asked twice");
        first
    }

    pub async fn start_speech(&mut self) -> UtteranceId {
        let utterance: UtteranceId = self.fresh();
        self.provider(Event::SpeechStarted(utterance.clone())).await;
        utterance
    }

    pub async fn end_speech(&mut self, utterance: UtteranceId, text: &str) {
        self.emit(Event::SpeechStopped(utterance.clone()));
        self.provider(Event::Transcript { utterance, text: text.into() }).await;
    }

    pub async fn cough(&mut self) {
        let utterance = self.start_speech().await;
        self.provider(Event::Noise(utterance)).await;
    }

    pub async fn begin(&mut self, requested: bool) -> ResponseId {
        let response: ResponseId = self.fresh();
        self.provider(Event::ResponseStarted { response: response.clone(), requested }).await;
        response
    }

    /// The user speaks, and the provider begins its answer.
    pub async fn say(&mut self, text: &str) -> ResponseId {
        let utterance = self.start_speech().await;
        self.end_speech(utterance, text).await;
        self.begin(false).await
    }

    pub async fn done(&self, response: &ResponseId, end: ResponseEnd) {
        self.provider(Event::ResponseDone { response: response.clone(), end }).await;
    }

    /// The response is generated, and has begun to play.
    pub async fn speak(&mut self, response: &ResponseId, words: &str) {
        self.sound(response, words);
        self.done(response, ResponseEnd::Completed).await;
        self.does(ClientEvent::PlaybackStarted { response_id: response.clone() }).await;
    }

    pub async fn played(&self, response: &ResponseId) {
        self.does(ClientEvent::PlaybackEnded { response_id: response.clone() }).await;
    }

    pub async fn speak_out(&mut self, response: &ResponseId, words: &str) {
        self.speak(response, words).await;
        self.played(response).await;
    }

    /// The response that the gateway has asked for begins to play.
    pub async fn oblige(&mut self, words: &str) -> ResponseId {
        let response = self.begin(true).await;
        self.speak(&response, words).await;
        response
    }

    pub async fn oblige_in_full(&mut self, words: &str) {
        let response = self.oblige(words).await;
        self.played(&response).await;
    }

    /// Gives the tool's output, if it has one within a second.
    pub async fn call(&mut self, response: &ResponseId, name: &str, arguments: Value) -> Option<ToolOutput> {
        let id: qwenaudio_protocol::ids::CallId = self.fresh();
        let call = ToolCall::parse(name, &arguments.to_string());
        self.emit(Event::ToolCall { response: response.clone(), id: id.clone(), call });
        for _ in 0..1000 {
            settle().await;
            if let Some(Command::Tell(Fact::ToolOutput { output, .. })) = self
                .commands()
                .iter()
                .rfind(|it| matches!(it, Command::Tell(Fact::ToolOutput { call, .. }) if *call == id))
            {
                return Some(output.clone());
            }
        }
        None
    }

    /// A whole turn in which the model calls one tool and speaks, with any follow-up played out.
    pub async fn use_tool(&mut self, said: &str, name: &str, arguments: Value) -> Value {
        let response = self.say(said).await;
        let output = self.call(&response, name, arguments).await.expect("the tool gave no output");
        self.speak_out(&response, "Right.").await;
        if self.asked_within(0).await == Some(Purpose::AfterTools) {
            self.oblige_in_full("There.").await;
        }
        serde_json::json!(output)
    }

    pub async fn request(&mut self, objective: &str) -> TaskId {
        let output = self.use_tool(objective, "spawn_thinking", serde_json::json!({ "objective": objective })).await;
        assert_eq!(output["status"], "accepted", "{output}");
        output["task_id"].as_str().unwrap().into()
    }

    pub async fn type_in(&self, text: &str) {
        self.does(ClientEvent::Message { parts: None, text: Some(text.into()) }).await;
    }
}
