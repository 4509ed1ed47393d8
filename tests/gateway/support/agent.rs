//! An ACP agent whose turns the test plays. The gateway starts a shell that joins its stdio to the test.

use serde_json::{Value, json};
use tokio::net::TcpListener;

use super::{Peer, World, patiently};

const SESSION: &str = "the-agents-own-id";

pub struct ScriptedAgent(TcpListener);

/// One run of the agent's process.
pub struct Process {
    pub peer: Peer,
    pub pid: i32,
}

fn handshake(request: &Value) -> Vec<Value> {
    let capabilities = json!({"sessionCapabilities": {"resume": {}}, "promptCapabilities": {"image": true}});
    let result = match request["method"].as_str() {
        Some("initialize") => json!({"protocolVersion": 1, "agentCapabilities": capabilities}),
        Some("session/new") => json!({"sessionId": SESSION}),
        Some("session/resume") => json!({}),
        _ => return Vec::new(),
    };
    vec![json!({"jsonrpc": "2.0", "id": request["id"], "result": result})]
}

impl ScriptedAgent {
    pub async fn serve(world: &mut World) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        // It outlives the end of its stdin, as a careless agent would.
        let bridge =
            format!(r#"exec 3<>/dev/tcp/127.0.0.1/{port}; echo "{{\"pid\":$$}}" >&3; cat <&0 >&3 & exec cat <&3"#);
        world.set("AGENT_PROTOCOL", "acp");
        world.set("ACP_COMMAND", "bash");
        world.set("ACP_ARGS", json!(["-c", bridge]));
        Self(listener)
    }

    pub async fn started(&self) -> Process {
        let (socket, _) = patiently("the agent's start", self.0.accept()).await.unwrap();
        let mut peer = Peer::on_lines(socket, handshake);
        let pid = serde_json::from_value(peer.mention("pid").await["pid"].take()).unwrap();
        Process { peer, pid }
    }
}

impl Process {
    pub async fn prompt(&mut self) -> Value {
        self.peer.next("session/prompt").await
    }

    pub fn finish(&self, prompt: &Value, text: &str, stop_reason: &str) {
        let update = json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}});
        self.peer.send(
            json!({"jsonrpc": "2.0", "method": "session/update", "params": {"sessionId": SESSION, "update": update}}),
        );
        self.peer.send(json!({"jsonrpc": "2.0", "id": prompt["id"], "result": {"stopReason": stop_reason}}));
    }

    pub fn ask_to_run(&self, command: &str) {
        let options = ["allow_always", "allow_once", "reject_once"]
            .map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
        let call =
            json!({"toolCallId": command, "title": "shell", "kind": "execute", "rawInput": {"command": command}});
        let params = json!({"sessionId": SESSION, "toolCall": call, "options": options});
        self.peer
            .send(json!({"jsonrpc": "2.0", "id": command, "method": "session/request_permission", "params": params}));
    }

    /// The option that the gateway chose for this command.
    pub async fn answer_to(&mut self, command: &str) -> Value {
        self.peer.wait("an answer", |message| message["id"] == command).await["result"]["outcome"]["optionId"].take()
    }
}
