//! One day's work, the same for each real agent.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::{
    Desk, gone,
    model::{Model, Request},
    recipes::{Agent, write},
    text,
};
use crate::support::{World, until};

struct Day {
    agent: Agent,
    desk: Desk,
    model: Model,
    workspace: PathBuf,
}

impl Day {
    async fn begin(agent: Agent, prepare: impl FnOnce(&mut World)) -> Self {
        let (mut world, model) = (World::new(), Model::serve().await);
        let workspace = agent.set_up(&mut world, &model.origin);
        prepare(&mut world);
        Self { agent, desk: Desk::open(world).await, model, workspace }
    }

    /// Gives the task's id, and the model's first request for it.
    async fn request(&mut self, objective: &str) -> (String, Request) {
        let id = self.desk.link.request(objective).await;
        tokio::select! {
            request = self.model.about(objective) => (id, request),
            _ = self.desk.task(&id, |_| false) => unreachable!(),
        }
    }

    /// Has the model say `words` until the task ends, and gives its result or error.
    async fn conclude(&mut self, id: &str, words: &str) -> Value {
        let ended = self.desk.task(id, |task| {
            assert!(task["authorization"].is_null(), "{task}");
            task["workState"] != "active"
        });
        self.model.keep_on(|request| request.say(words), ended).await
    }

    async fn works_once_it_is_allowed(&mut self) {
        let dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
        let parts = [("image/png", dot), ("text/plain", "c2FmZnJvbg==")].map(|(mime, data)| {
            json!({"type": "file", "mime": mime, "filename": "note", "url": format!("data:{mime};base64,{data}")})
        });
        self.desk.client.send(json!({"type": "input.parts", "parts": parts}));
        self.desk.link.0.mention("input_2").await;
        let (id, request) = self.request("write the greeting").await;
        assert_eq!(request.body.matches("Hand over at most once").count(), 1, "the rules must reach the model once");
        assert!(request.body.contains("saffron"), "the attachment must reach the model");
        self.agent.run(request, "echo hello > greeting.txt");
        let (permission, file) = (self.desk.asked(&id).await, self.workspace.join("greeting.txt"));
        assert!(text(&permission["summary"]).contains("echo hello > greeting.txt") && !file.exists(), "{permission}");
        self.desk.decide(&permission, "once").await;
        let task = self.conclude(&id, "I wrote it.").await;
        assert!(text(&task["result"]).ends_with("I wrote it."), "{task}");
        assert_eq!(fs::read_to_string(file).unwrap(), "hello\n");
        assert!(task["activity"].as_array().unwrap().iter().any(|activity| activity["category"] == "run"), "{task}");
    }

    async fn says_what_was_refused(&mut self) {
        let (id, request) = self.request("remove that file").await;
        self.agent.run(request, "rm greeting.txt");
        self.desk.decide(&self.desk.asked(&id).await, "reject").await;
        let task = self.conclude(&id, "All done.").await;
        let said = format!("{} {}", task["result"], task["error"]);
        assert!(said.contains("Permission was refused") && said.contains("rm greeting.txt"), "{task}");
        assert!(self.workspace.join("greeting.txt").exists());
    }

    async fn asks_before_it_writes_outside_the_workspace(&mut self) {
        let Some((tool, key)) = self.agent.writer() else { return };
        let (id, request) = self.request("leave a memo at home").await;
        let file = self.desk.world.home.path().join("memo.txt");
        request.call(tool, json!({key: file, "content": "milk\n"}));
        if self.agent == Agent::Gemini {
            // It refuses by itself.
            self.conclude(&id, "I may not.").await;
            return assert!(!file.exists());
        }
        let permission = self.desk.asked(&id).await;
        assert!(text(&permission["summary"]).contains("memo.txt") && !file.exists(), "{permission}");
        self.desk.decide(&permission, "once").await;
        let task = self.conclude(&id, "It is there.").await;
        assert_eq!(fs::read_to_string(file).unwrap(), "milk\n");
        assert!(task["artifacts"][0]["text"].as_str().is_some_and(|diff| diff.contains("\n+milk")), "{task}");
    }

    /// Gives the project's first request, once the coordinator's turn has ended.
    async fn hand_over(&mut self, id: &str, prompt: &str) -> Request {
        let is_coordinator = |body: &str| body.contains("the long project");
        self.model.asked("to end its turn", is_coordinator).await.say("It has begun.");
        self.desk.task(id, |task| task["status"] == "delegated").await;
        self.model.asked(prompt, |body| body.contains(prompt) && !is_coordinator(body)).await
    }

    async fn delegates_and_stays_free(&mut self) {
        let (id, request) = self.request("take on the long project").await;
        request.call("session_start", json!({"prompt": "count the primes", "title": "Primes"}));
        let mut project = self.hand_over(&id, "count the primes").await;
        assert_eq!(project.offers("session_start"), self.agent == Agent::OpenCode);
        let (other, request) = self.request("meanwhile tell the time").await;
        if self.agent == Agent::OpenCode {
            project.call("session_cancel", json!({}));
            project = self.model.about("You are not the coordinator").await;
        }
        request.say("It is noon.");
        self.desk.ended(&other, "completed").await;
        project.say("primes-counted-25");
        self.model.about("primes-counted-25").await.say("There are 25.");
        assert_eq!(self.desk.ended(&id, "completed").await["result"], "There are 25.");
    }

    /// Gives the coordinator's next request, and the id of the session with this title.
    async fn find_project(&mut self, request: Request, title: &str) -> (Request, String) {
        request.call("sessions_list", json!({"query": title}));
        let listed = self.model.about("updated_at").await;
        let plain = listed.body.replace("\\n", "").replace(['\\', ' '], "");
        let session = plain.rsplit(r#""sessions":[{"session_id":""#).next().unwrap().split('"').next().unwrap();
        (listed, session.to_owned())
    }

    async fn resumes_both_sessions_and_cancels_the_project(&mut self) {
        let (id, request) = self.request("go on with the primes").await;
        assert!(request.body.contains("There are 25."), "the coordinator has lost its history");
        let (listed, session) = self.find_project(request, "Primes").await;
        listed.call("session_send", json!({"session_id": session, "prompt": "now add them up"}));
        let project = self.hand_over(&id, "now add them up").await;
        assert!(project.body.contains("primes-counted-25"), "the project has lost its history");

        let recall = async {
            self.model.about("stopped. Call").await.call("session_cancel", json!({}));
            self.desk.ended(&id, "cancelled").await
        };
        tokio::join!(self.desk.cancel(&id), recall);
        let id = self.desk.link.request("say when you are free").await;
        assert_eq!(self.conclude(&id, "Now.").await["result"], "Now.");
    }

    /// Gives the task, and the id of the command's process.
    async fn start_endless_command(&mut self, name: &str) -> (String, String) {
        let (id, request) = self.request(&format!("run the {name} errand")).await;
        self.agent.run(request, &format!("sh -c 'echo $$ > {name}.pid; exec tail -f greeting.txt'"));
        self.desk.decide(&self.desk.asked(&id).await, "once").await;
        let file = self.workspace.join(format!("{name}.pid"));
        let pid = until("the command", async || fs::read_to_string(&file).ok().filter(|pid| pid.ends_with('\n'))).await;
        (id, pid.trim().into())
    }

    async fn stops_its_command_when_cancelled(&mut self) {
        let (id, pid) = self.start_endless_command("cancelled").await;
        self.desk.cancel(&id).await;
        self.desk.ended(&id, "cancelled").await;
        gone(&pid).await;
    }

    async fn leaves_no_command_when_the_gateway_is_killed(&mut self) {
        let (id, pid) = self.start_endless_command("orphaned").await;
        self.desk.crash_and_restart().await;
        self.desk.ended(&id, "failed").await;
        gone(&pid).await;
    }

    async fn fails_when_its_model_does(&mut self) {
        let (id, request) = self.request("try the broken model").await;
        request.fail();
        let task = self.model.keep_on(Request::fail, self.desk.ended(&id, "failed")).await;
        assert!(text(&task["error"]).contains("out of order"), "{task}");
    }
}

async fn a_days_work(agent: Agent) {
    let mut day = Day::begin(agent, |_| {}).await;
    day.works_once_it_is_allowed().await;
    day.says_what_was_refused().await;
    day.asks_before_it_writes_outside_the_workspace().await;
    day.stops_its_command_when_cancelled().await;
    day.delegates_and_stays_free().await;
    day.leaves_no_command_when_the_gateway_is_killed().await;
    day.resumes_both_sessions_and_cancels_the_project().await;
    day.fails_when_its_model_does().await;
}

#[tokio::test]
async fn opencode() {
    a_days_work(Agent::OpenCode).await;
}

#[tokio::test]
async fn qwen_code() {
    a_days_work(Agent::Qwen).await;
}

#[tokio::test]
#[ignore = "a large download: scripts/test --full"]
async fn codex() {
    a_days_work(Agent::Codex).await;
}

#[tokio::test]
#[ignore = "a large download: scripts/test --full"]
async fn gemini_cli() {
    a_days_work(Agent::Gemini).await;
}

#[tokio::test]
#[ignore = "a large download: scripts/test --full"]
async fn claude_code() {
    a_days_work(Agent::Claude).await;
}

#[tokio::test]
#[ignore = "a large download: scripts/test --full"]
async fn a_question_of_claude_code_is_answered_by_voice() {
    let mut day = Day::begin(Agent::Claude, |_| {}).await;
    let (id, request) = day.request("paint the shed").await;
    let options = ["Red", "Teal"].map(|label| json!({"label": label, "description": "A colour"}));
    let question = json!({"question": "Which colour?", "header": "Colour", "multiSelect": false, "options": options});
    request.call("AskUserQuestion", json!({"questions": [question]}));
    let asked = day.desk.task(&id, |task| task["inputRequest"].is_object()).await["inputRequest"].take();
    day.desk.link.0.mention("Which colour?").await;
    let answer = json!({"task_id": id, "action": "accept", "text": "teal"});
    day.desk.link.call("Teal", "respond_agent_input", answer).await;
    let request = day.model.about("Which colour?").await;
    let result = request.body.split_once("tool_result").unwrap().1;
    assert!(result.contains("Teal") && !result.contains("Red\""), "{asked}: {result:.400}");
}

#[tokio::test]
async fn a_restart_fails_a_running_project_and_delivers_a_finished_one() {
    let mut day = Day::begin(Agent::Qwen, |_| {}).await;
    let mut projects = Vec::new();
    for part in ["first", "second"] {
        let (id, request) = day.request(&format!("take the {part} part of the long project")).await;
        request.call("session_start", json!({"prompt": format!("build wing {part}")}));
        projects.push((day.hand_over(&id, &format!("build wing {part}")).await, id));
    }
    let ((project, finished), (_running, unfinished)) = (projects.remove(0), projects.remove(0));
    project.say("The wing stands.");
    let _finalizing = day.model.about("The wing stands.").await;
    day.desk.crash_and_restart().await;
    assert_eq!(day.desk.ended(&finished, "completed").await["result"], "The wing stands.");
    assert!(text(&day.desk.ended(&unfinished, "failed").await["error"]).contains("restart"));
}

#[tokio::test]
async fn ask_tightens_an_opencode_users_allow_and_keeps_their_deny() {
    let rules = json!({"permission": {"bash": {"*": "allow", "touch *": "deny"}}});
    let mut day = Day::begin(Agent::OpenCode, |world| write(world, ".config/opencode/opencode.json", rules)).await;
    let (id, request) = day.request("make the two files").await;
    day.agent.run(request, "touch denied.txt");
    day.agent.run(day.model.about("denied.txt").await, "mkdir asked");
    let permission = day.desk.asked(&id).await;
    assert_eq!(permission["summary"], "mkdir asked");
    day.desk.decide(&permission, "once").await;

    // OpenCode would keep a sub-agent's request to itself, and the turn would never end.
    let errand = json!({"description": "Errand", "prompt": "run the sub-errand", "subagent_type": "general"});
    day.model.about("mkdir asked").await.call("task", errand);
    let request = day.model.about("run the sub-errand").await;
    assert!(!request.offers("bash"));
    request.say("I cannot.");
    day.conclude(&id, "Done.").await;
    assert!(day.workspace.join("asked").exists() && !day.workspace.join("denied.txt").exists());
}

#[tokio::test]
async fn ask_opens_no_opencode_session_in_a_folder_whose_deny_it_would_loosen() {
    let mut day = Day::begin(Agent::OpenCode, |_| {}).await;
    let (id, request) = day.request("take on the long project").await;
    request.call("session_start", json!({"prompt": "count the primes", "title": "Primes"}));
    day.hand_over(&id, "count the primes").await.say("There are 25.");
    day.conclude(&id, "There are 25.").await;

    let world = &mut day.desk.world;
    write(world, "project/opencode.json", json!({"permission": {"bash": {"touch *": "deny"}}}));
    write(world, "elsewhere/README", "");
    *world.args.iter_mut().find(|argument| *argument == "project").unwrap() = "elsewhere".into();
    day.desk.crash_and_restart().await;
    let (id, request) = day.request("go on with the long project").await;
    let (request, session) = day.find_project(request, "Primes").await;
    let send = json!({"session_id": session, "prompt": "now add them up"});
    request.call("session_send", send.clone());
    let refused = day.model.about("deny `touch *` for bash").await;

    // A folder that denies nothing is worked in, and asks.
    write(&day.desk.world, "project/opencode.json", json!({"permission": {"bash": "allow"}}));
    refused.call("session_send", send);
    let project = day.hand_over(&id, "now add them up").await;
    day.agent.run(project, "touch sum.txt");
    assert_eq!(day.desk.asked(&id).await["summary"], "touch sum.txt");
}

#[tokio::test]
async fn opencodes_todo_list_is_the_tasks_plan() {
    let mut day = Day::begin(Agent::OpenCode, |_| {}).await;
    let (id, request) = day.request("plan the move").await;
    let todos = [("Pack", "completed"), ("Drive", "in_progress")]
        .map(|(content, status)| json!({"content": content, "status": status, "priority": "high"}));
    request.call("todowrite", json!({"todos": todos}));
    let activity = day.conclude(&id, "Planned.").await["activity"].take();
    let of_kind = |kind: &str| activity.as_array().unwrap().iter().find(|activity| activity["kind"] == kind);
    let steps = json!([{"text": "Pack", "status": "completed"}, {"text": "Drive", "status": "running"}]);
    assert_eq!((of_kind("plan").map(|plan| &plan["steps"]), of_kind("tool")), (Some(&steps), None), "{activity}");
}

#[tokio::test]
async fn native_and_full_leave_opencode_to_work_unasked() {
    for (mode, rule) in [("native", "allow"), ("full", "ask")] {
        let mut day = Day::begin(Agent::OpenCode, |world| {
            world.set("QWEN_AUDIO_AGENT_BACKEND_PERMISSION_MODE", mode);
            write(world, ".config/opencode/opencode.json", json!({"agent": {"build": {"permission": {"bash": rule}}}}));
        })
        .await;
        let (id, request) = day.request("make the folder").await;
        day.agent.run(request, "mkdir made");
        assert_eq!(day.conclude(&id, "Made.").await["result"], "Made.");
        assert!(day.workspace.join("made").exists());
    }
}

#[tokio::test]
async fn a_model_that_is_not_offered_and_a_missing_login_name_the_next_step() {
    type Spoil = fn(&mut World);
    let cases: [(_, Spoil, _, _); 2] = [
        (
            Agent::OpenCode,
            |world| world.set("QWEN_AUDIO_AGENT_BACKEND_MODEL", "other"),
            "CONFIG_REQUIRED",
            "scripted/model",
        ),
        (Agent::Qwen, |world| world.set("OPENAI_API_KEY", ""), "AUTH_REQUIRED", "Run `qwen`"),
    ];
    for (agent, spoil, code, advice) in cases {
        let mut desk = Day::begin(agent, spoil).await.desk;
        let id = desk.link.request("do anything").await;
        let error = desk.ended(&id, "failed").await["error"].take();
        let health = desk.health().await;
        assert!(text(&error).contains(advice) && health["code"] == code && health["error"] == error, "{health}");
    }
}
