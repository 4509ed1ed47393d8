//! Agents behind the real binary: scripted ones for what no real one does on demand, and real ones, offline.

mod model;
mod real;
mod recipes;
mod scripted;

use serde_json::{Value, json};

use crate::support::{
    Peer, World,
    provider::{Link, Provider},
    until,
};

/// A running gateway, and a user who talks to it.
struct Desk {
    world: World,
    provider: Provider,
    client: Peer,
    link: Link,
}

impl Desk {
    async fn open(mut world: World) -> Self {
        let provider = Provider::serve(&mut world).await;
        world.start().await;
        let (client, link) = provider.voice(&world).await;
        Self { world, provider, client, link }
    }

    async fn crash_and_restart(&mut self) {
        self.world.crash_and_restart().await;
        (self.client, self.link) = self.provider.voice(&self.world).await;
    }

    /// The task, as soon as `is_due` holds for it. It must not end before that.
    async fn task(&self, id: &str, is_due: impl Fn(&Value) -> bool) -> Value {
        // Asking more often would take the processor from an agent, which runs at a lower priority.
        let mut pace = tokio::time::interval(std::time::Duration::from_millis(100));
        until("a task's next state", async || {
            pace.tick().await;
            let task = self.world.get(&format!("/api/tasks/{id}")).await;
            assert!(is_due(&task) || task["workState"] == "active", "{task}");
            is_due(&task).then_some(task)
        })
        .await
    }

    async fn ended(&self, id: &str, status: &str) -> Value {
        self.task(id, |task| task["status"] == status).await
    }

    /// Waits for the task to ask permission, and gives what was asked.
    async fn asked(&self, id: &str) -> Value {
        self.task(id, |task| task["authorization"].is_object()).await["authorization"].take()
    }

    async fn decide(&self, permission: &Value, decision: &str) {
        let path = format!("/api/permissions/{}", text(&permission["id"]));
        assert_eq!(self.world.post(&path, json!({ "decision": decision })).await.status, 200);
    }

    async fn cancel(&self, id: &str) {
        self.world.http("DELETE", &format!("/api/tasks/{id}"), &[], None).await;
    }

    async fn health(&self) -> Value {
        self.world.get("/api/health").await["backend"].take()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

/// One column of `ps` for a process that is alive.
fn column(pid: impl ToString, name: &str) -> Option<String> {
    let columns = format!("stat=,{name}=");
    let output = std::process::Command::new("ps").args(["-o", &columns, "-p", &pid.to_string()]).output().unwrap();
    let line = String::from_utf8(output.stdout).unwrap();
    let (state, value) = line.trim().split_once(' ')?;
    (!state.starts_with('Z')).then(|| value.trim().to_owned())
}

async fn gone(pid: impl ToString + Copy) {
    until("the end of a process", async || column(pid, "pid").is_none().then_some(())).await;
}
