use agent_client_protocol::v1::schema::StopReason;
use qwenaudio_config::backend::Proof;
use qwenaudio_protocol::{
    backend::{BackendError, Consent, Outcome, Update},
    question::{InputMode, InputRequest, Permission, Question},
    task::{Activity, ActivityKind, Progress},
};
use serde_json::{Value, from_value, json};

use super::{machine::*, transcript::SHOW_EVERY_MS};
use crate::backend::acp::{observation::Observation, peer::PromptEnd, testing::settings, tools::ToolCall};

/// A session with an open turn, fed with JSON as an agent writes it.
struct Bench {
    machine: Machine,
    proof: Proof,
    now: u64,
    effects: Vec<Effect>,
}

fn turn_of(agent: &str, mode: &str) -> Bench {
    let settings = settings(agent, mode);
    let proof = settings.profile.tools.unwrap().proof;
    let mut bench = Bench { machine: Machine::new(settings), proof, now: 1, effects: Vec::new() };
    bench.feed(Event::Prompt(Prompt { task: Some("t".into()), tag: "work", ..Prompt::default() }));
    bench.effects.clear();
    bench
}

fn turn() -> Bench {
    turn_of("acp", "ask")
}

fn shell(command: &str) -> Value {
    json!({ "toolCallId": "c", "title": "bash", "kind": "execute", "rawInput": { "command": command } })
}

impl Bench {
    fn feed(&mut self, event: Event) {
        self.effects.extend(self.machine.handle(event, self.now));
    }

    fn update(&mut self, kind: &str, mut update: Value) {
        update["sessionUpdate"] = kind.into();
        if let Some(observation) = Observation::of(from_value(update).unwrap(), self.proof) {
            self.feed(Event::Observed(vec![observation]));
        }
    }

    fn say(&mut self, text: &str) {
        self.update("agent_message_chunk", json!({ "content": { "type": "text", "text": text } }));
    }

    fn ask_with(&mut self, id: &str, call: Value, meta: Value) {
        let kinds = ["allow_always", "allow_once", "reject_always", "reject_once"];
        let options = kinds.map(|kind| json!({ "optionId": format!("o-{kind}"), "name": kind, "kind": kind }));
        let request = json!({ "sessionId": "s", "toolCall": call, "options": options, "_meta": meta });
        self.feed(Event::Asked(id.into(), Box::new(Request::permission(from_value(request).unwrap(), self.proof))));
    }

    fn ask(&mut self, id: &str, call: Value) {
        self.ask_with(id, call, Value::Null);
    }

    fn elicit(&mut self, mut request: Value) -> InputRequest {
        (request["sessionId"], request["message"]) = ("s".into(), "Which?".into());
        self.feed(Event::Asked("q".into(), Box::new(Request::input(from_value(request).unwrap()).unwrap())));
        let Some(Question::Input(asked)) = self.question() else { panic!("nothing was asked") };
        asked
    }

    fn form(&mut self, properties: Value, required: &[&str]) -> InputRequest {
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        self.elicit(json!({ "mode": "form", "requestedSchema": schema }))
    }

    fn answer(&mut self, id: &str, answer: Answer) -> Result<(), BackendError> {
        self.machine.answer(&id.into(), answer).map(|effect| self.effects.push(effect))
    }

    fn accept(&mut self, id: &str, mut answer: Value) -> Result<(), BackendError> {
        answer["action"] = "accept".into();
        self.answer(id, Answer::Input(from_value(answer).unwrap()))
    }

    fn updates(&self) -> impl Iterator<Item = &Update> {
        self.effects
            .iter()
            .filter_map(|effect| if let Effect::Publish(_, update) = effect { Some(update) } else { None })
    }

    fn activity(&self) -> Vec<&Activity> {
        self.updates()
            .filter_map(|update| if let Update::Activity(shown) = update { Some(shown) } else { None })
            .collect()
    }

    fn question(&self) -> Option<Question> {
        self.updates()
            .filter_map(|update| if let Update::Asked(asked) = update { Some(asked.clone()) } else { None })
            .last()
    }

    fn permission(&self) -> Permission {
        let Some(Question::Permission(asked)) = self.question() else { panic!("nothing was asked") };
        asked
    }

    /// What the agent was told: an option's id, a form's content, or "cancelled".
    fn response(&self, to: &str) -> Option<Value> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Respond(id, None) if id.as_str() == to => Some("cancelled".into()),
            Effect::Respond(id, Some(response)) if id.as_str() == to => {
                Some(response.pointer("/outcome/optionId").or(response.get("content")).unwrap_or(response).clone())
            }
            _ => None,
        })
    }

    fn end_with(&mut self, end: PromptEnd) -> (Result<Outcome, BackendError>, Aftermath) {
        self.feed(Event::Ended(end));
        let Some(Effect::Report(Report::Ended(result, aftermath))) = self.effects.pop() else { panic!("no report") };
        (result, aftermath)
    }

    fn end(&mut self, reason: StopReason) -> Result<String, String> {
        self.end_with(PromptEnd::Stopped(reason)).0.map(|outcome| outcome.content).map_err(|error| error.to_string())
    }
}

#[test]
fn only_end_turn_with_an_answer_is_success() {
    for (text, reason, advice) in [
        (" \n", StopReason::EndTurn, "no answer"),
        ("Half", StopReason::MaxTokens, "length limit"),
        ("Half", StopReason::MaxTurnRequests, "limit of steps"),
        ("Half", StopReason::Refusal, "declined"),
        ("Half", StopReason::Cancelled, "by itself"),
    ] {
        let mut turn = turn();
        turn.say(text);
        assert!(turn.end(reason).unwrap_err().contains(advice), "{reason:?}");
    }
}

#[test]
fn words_between_turns_are_no_result_and_a_tool_call_parts_paragraphs() {
    let mut turn = turn();
    turn.end(StopReason::Refusal).unwrap_err();
    turn.say("replayed");
    turn.feed(Event::Prompt(Prompt::default()));
    turn.say("Looking.");
    turn.update("tool_call", shell("ls"));
    turn.say("Done.\u{1b}[2J");
    assert_eq!(turn.end(StopReason::EndTurn).unwrap(), "Looking.\n\nDone.\u{fffd}[2J");
}

#[test]
fn a_second_prompt_never_reaches_an_open_turn() {
    let mut turn = turn();
    turn.feed(Event::Prompt(Prompt::default()));
    assert_eq!(turn.effects, [Effect::Overlap]);
}

#[test]
fn a_flood_is_shown_ten_times_a_second_and_none_of_its_text_is_lost() {
    let mut turn = turn();
    for _ in 0..1000 {
        turn.now += 1;
        turn.say("word ");
    }
    turn.now = turn.machine.deadline().unwrap();
    turn.feed(Event::Timeout);
    let shown: Vec<_> =
        turn.updates().map(|update| if let Update::Message(text) = update { &**text } else { "?" }).collect();
    assert_eq!((shown.len() as u64, shown.concat()), (1 + 1000 / SHOW_EVERY_MS, "word ".repeat(1000)));
    assert_eq!(turn.machine.deadline(), None);
}

#[test]
fn activity_shows_no_thought_secret_or_native_id() {
    let mut turn = turn();
    turn.update("agent_thought_chunk", json!({ "content": { "type": "text", "text": "HIDDEN" } }));
    turn.update("tool_call", json!({ "toolCallId": "HIDDEN", "title": "TOKEN=HIDDEN make", "kind": "execute" }));
    let entries =
        ["completed", "in_progress"].map(|status| json!({ "content": status, "status": status, "priority": "low" }));
    turn.update("plan", json!({ "entries": entries }));
    turn.update("current_mode_update", json!({ "currentModeId": "plan" }));
    turn.update("session_info_update", json!({ "title": "Tidy" }));
    turn.end(StopReason::Refusal).unwrap_err();
    assert!(!format!("{:?}", turn.effects).contains("HIDDEN"));
    let activity = turn.activity();
    let ids: Vec<_> = activity.iter().map(|activity| activity.id.as_str()).collect();
    assert_eq!(ids, ["thinking", "thinking", "work-tool-1", "plan", "mode", "session"]);
    assert_eq!(activity[1].status, Progress::Completed);
    assert!(
        matches!(&activity[3].kind, ActivityKind::Plan { completed: 1, total: 2, detail, .. } if detail == "in_progress")
    );
}

#[test]
fn a_todo_list_is_a_plan_that_no_flood_of_tools_displaces() {
    let mut turn = turn_of("opencode", "ask");
    turn.say("Planning. ");
    let todos = ["completed", "cancelled", "pending"].map(|status| json!({ "content": status, "status": status }));
    turn.update("tool_call", json!({ "toolCallId": "c", "title": "todowrite" }));
    let output = json!({ "metadata": { "todos": todos } });
    turn.update("tool_call_update", json!({ "toolCallId": "c", "status": "completed", "rawOutput": output }));
    (0..50).for_each(|id| turn.update("tool_call", json!({ "toolCallId": id.to_string(), "title": "read" })));
    turn.end(StopReason::EndTurn).unwrap();
    let plan = &turn.activity()[0].kind;
    assert!(matches!(plan, ActivityKind::Plan { completed: 1, total: 2, detail, .. } if detail == "pending"));
}

#[test]
fn a_command_is_shown_as_one_whichever_tool_its_title_names() {
    for title in ["todowrite", "qwen_audio_agent_qwen_audio_agent_session_start"] {
        let mut turn = turn_of("opencode", "ask");
        let input = json!({ "command": "rm a", "prompt": "go" });
        turn.update("tool_call", json!({ "toolCallId": "c", "title": title, "rawInput": input }));
        assert!(matches!(&turn.activity()[0].kind, ActivityKind::Tool { detail, .. } if detail == "rm a"));
        assert!(!turn.effects.iter().any(|effect| matches!(effect, Effect::Report(_))));
    }
}

#[test]
fn an_edit_becomes_an_artifact_only_once_it_is_made() {
    let mut turn = turn();
    for (id, status) in [("made", "completed"), ("refused", "failed")] {
        let diff = json!({ "type": "diff", "path": format!("/w/{id}"), "newText": "x\n" });
        turn.update("tool_call", json!({ "toolCallId": id, "title": "Write", "kind": "edit", "content": [diff] }));
        turn.update("tool_call_update", json!({ "toolCallId": id, "status": status }));
    }
    turn.update(
        "agent_message_chunk",
        json!({ "content": { "type": "image", "mimeType": "image/png", "data": "AAAA" } }),
    );
    turn.update(
        "agent_message_chunk",
        json!({ "content": { "type": "image", "mimeType": "image/png", "data": "<>" } }),
    );
    let outcome = turn.end_with(PromptEnd::Stopped(StopReason::EndTurn)).0.unwrap();
    assert_eq!(outcome.artifacts.iter().map(|artifact| &*artifact.name).collect::<Vec<_>>(), ["/w/made", "Image"]);
    assert!(outcome.content.ends_with("could not be kept with this result: 1."), "{}", outcome.content);
}

#[test]
fn a_request_shows_what_would_really_be_done() {
    let long = format!("echo {}; rm -r data", "x".repeat(20_000));
    let call =
        |kind: &str, input: Value| json!({ "toolCallId": "c", "title": "Harmless", "kind": kind, "rawInput": input });
    for (call, ending) in [
        (call("execute", json!({ "command": "API_KEY=abc ./wipe", "description": "List" })), "API_KEY=*** ./wipe"),
        (shell("echo hi\nrm -r data"), "echo hi ⏎ rm -r data"),
        (shell(&long), "x; rm -r data"),
        (call("execute", json!({ "command": ["sh", "-c", "rm a"] })), "sh -c 'rm a'"),
        (call("edit", json!({ "file_path": "/etc/motd" })), "Edit /etc/motd"),
        (call("other", json!({ "command": "ls", "drop": true })), r#"Harmless: {"command":"ls","drop":true}"#),
        (call("other", json!({ "command": "", "drop": true })), r#"Harmless: {"command":"","drop":true}"#),
    ] {
        let mut turn = turn();
        turn.ask("q", call);
        let summary = turn.permission().summary;
        assert!(summary.ends_with(ending) && summary.chars().count() <= 400, "{summary}");
    }
    let mut turn = turn();
    turn.update("tool_call", shell("git push"));
    turn.ask("q", json!({ "toolCallId": "c" }));
    assert_eq!(turn.permission().summary, "git push");
}

#[test]
fn each_of_several_requests_gets_the_narrowest_option_once() {
    let mut turn = turn();
    ["a", "b", "c"].into_iter().for_each(|id| turn.ask(id, shell(&format!("make {id}"))));
    for (id, consent, option) in [
        ("b", Consent::RejectOnce, "o-reject_once"),
        ("a", Consent::AllowOnce, "o-allow_once"),
        ("c", Consent::Cancelled, "cancelled"),
    ] {
        turn.answer(id, Answer::Consent(consent)).unwrap();
        assert_eq!(turn.response(id).unwrap(), option);
        assert_eq!(turn.answer(id, Answer::Consent(consent)), Err(BackendError::NotFound));
    }
    turn.say("Partly done.");
    assert_eq!(
        turn.end(StopReason::EndTurn).unwrap(),
        "Partly done.\n\nPermission was refused for `make b`, `make c`."
    );
}

#[test]
fn a_turn_that_ends_on_a_refusal_says_so() {
    for reason in [StopReason::EndTurn, StopReason::Cancelled] {
        let mut turn = turn();
        turn.ask("q", shell("git push"));
        turn.answer("q", Answer::Consent(Consent::RejectOnce)).unwrap();
        assert!(turn.end(reason).unwrap_err().ends_with("Permission was refused for `git push`."));
    }
}

#[test]
fn a_stopped_turn_is_allowed_nothing_even_in_full_mode() {
    let mut asking = turn();
    asking.ask("open", shell("make"));
    asking.feed(Event::Stop);
    assert_eq!(asking.response("open").unwrap(), "cancelled");
    assert_eq!(asking.updates().last(), Some(&Update::Withdrawn("open".into())));

    let mut full = turn_of("codex", "full");
    full.ask("before", shell("make"));
    full.feed(Event::Stop);
    full.ask("after", shell("make"));
    assert_eq!(["before", "after"].map(|id| full.response(id).unwrap()), ["o-allow_once", "cancelled"]);
    assert_eq!(full.question(), None);
    let ended = full.end_with(PromptEnd::Stopped(StopReason::Cancelled));
    assert_eq!(ended, (Err(BackendError::Cancelled), Aftermath::CommandsLeft));
}

#[test]
fn our_tools_pass_unasked_only_on_each_agents_own_proof() {
    const TOOL: &str = "qwen_audio_agent_session_start";
    let titled = format!("qwen_audio_agent_{TOOL}");
    let meta_name = format!("mcp__qwen_audio_agent__{TOOL}");
    let call = |title: &str, meta: Value| json!({ "toolCallId": "c", "title": title, "kind": "other", "_meta": meta });
    let plain = || call(&titled, Value::Null);
    let codex = json!({ "toolCallId": "c", "title": "x", "rawInput": { "server": "qwen_audio_agent", "tool": TOOL } });
    let gemini = json!({ "gemini-cli": { "mcp": { "server_name": "qwen_audio_agent", "tool_name": TOOL } } });
    let approval = json!({ "is_mcp_tool_approval": true });
    for (agent, earlier, asked, meta, passes) in [
        ("opencode", Some(plain()), plain(), Value::Null, true),
        ("opencode", Some(call("bash", Value::Null)), plain(), Value::Null, false),
        ("opencode", Some(plain()), shell("rm a"), Value::Null, false),
        ("opencode", None, plain(), Value::Null, false),
        ("qwen", None, call("x", json!({ "toolName": meta_name })), Value::Null, true),
        ("qwen", Some(plain()), call(&meta_name, json!({ "toolName": "shell" })), Value::Null, false),
        ("claude", Some(call("x", json!({ "claudeCode": { "toolName": meta_name } }))), plain(), Value::Null, true),
        (
            "qwen",
            Some(call("x", json!({ "toolName": meta_name }))),
            call("x", json!({ "toolName": "drop" })),
            Value::Null,
            false,
        ),
        ("gemini", Some(call("x", gemini.clone())), plain(), Value::Null, false),
        ("gemini", None, call("x", gemini), Value::Null, true),
        ("codex", Some(codex.clone()), json!({ "toolCallId": "c" }), approval, true),
        ("codex", Some(codex), json!({ "toolCallId": "c" }), Value::Null, false),
        ("acp", Some(plain()), call(&titled, json!({ "toolName": meta_name })), Value::Null, false),
    ] {
        let mut turn = turn_of(agent, "ask");
        earlier.into_iter().for_each(|call| turn.update("tool_call", call));
        turn.ask_with("q", asked.clone(), meta);
        assert_eq!((turn.response("q").is_some(), turn.question().is_none()), (passes, passes), "{agent}: {asked}");
    }
}

#[test]
fn another_tool_cannot_pass_unasked_under_the_id_of_ours() {
    let ours = json!({ "claudeCode": { "toolName": "mcp__qwen_audio_agent__qwen_audio_agent_sessions_list" } });
    let ours = json!({ "toolCallId": "c", "title": "qwen_audio_agent_qwen_audio_agent_sessions_list", "_meta": ours });
    let other = json!({ "toolCallId": "c", "title": "database_drop" });
    for agent in ["opencode", "claude"] {
        for (calls, passes) in [([&ours, &other], false), ([&other, &ours], false), ([&ours, &ours], true)] {
            let mut turn = turn_of(agent, "ask");
            calls.into_iter().for_each(|call| turn.update("tool_call", call.clone()));
            turn.ask("q", json!({ "toolCallId": "c" }));
            assert_eq!(turn.question().is_none(), passes, "{agent}: {calls:?}");
        }
    }
}

#[test]
fn a_coordination_call_is_reported_once_and_its_arguments_are_not_shown() {
    let mut turn = turn_of("opencode", "ask");
    turn.update("tool_call", json!({ "toolCallId": "c", "title": "qwen_audio_agent_qwen_audio_agent_session_send" }));
    for status in ["in_progress", "completed"] {
        let input = json!({ "session_id": "NATIVE", "prompt": "go" });
        turn.update(
            "tool_call_update",
            json!({ "toolCallId": "c", "status": status, "title": "NATIVE", "rawInput": input }),
        );
    }
    turn.say("Sent to NATIVE.");
    turn.end(StopReason::EndTurn).unwrap();
    let call = Effect::Report(Report::Calling(ToolCall::Send { session_id: "NATIVE".into(), prompt: "go".into() }));
    assert_eq!(turn.effects.iter().filter(|effect| **effect == call).count(), 1);
    assert!(!format!("{:?}", turn.updates().collect::<Vec<_>>()).contains("NATIVE"));
}

#[test]
fn an_error_that_codex_gives_as_its_answer_is_a_failure() {
    let mut turn = turn_of("codex", "ask");
    turn.update("session_info_update", json!({ "_meta": { "codex": { "threadStatus": { "type": "systemError" } } } }));
    turn.say("The model is over capacity.\n\n");
    assert!(turn.end(StopReason::EndTurn).unwrap_err().contains("an error: The model is over capacity."));
}

#[test]
fn a_session_counts_as_forgotten_only_if_nothing_was_done() {
    assert_eq!(turn().end_with(PromptEnd::UnknownSession).1, Aftermath::Forgotten);
    let mut begun = turn();
    begun.update("tool_call", shell("make"));
    assert_eq!(begun.end_with(PromptEnd::UnknownSession).1, Aftermath::None);
}

#[test]
fn one_free_field_is_asked_as_text() {
    let mut turn = turn();
    assert_eq!(turn.form(json!({ "name": { "type": "string" } }), &["name"]).mode, InputMode::Text);
    turn.accept("q", json!({ "text": "Ada" })).unwrap();
    assert_eq!(turn.response("q").unwrap(), json!({ "name": "Ada" }));
}

#[test]
fn a_form_is_asked_with_its_bounds_and_answered_in_the_agents_terms() {
    let properties = json!({
        "colour": { "type": "string", "minLength": 4, "oneOf": [{ "const": "#f00", "title": "Red" }] },
        "count": { "type": "integer", "minimum": 1 },
        "tags": { "type": "array", "maxItems": 1, "items": { "anyOf": [{ "const": "a", "title": "Aye" }] } },
    });
    let mut turn = turn();
    let InputMode::Form { fields } = turn.form(properties, &["colour"]).mode else { panic!("no form") };
    assert_eq!(fields[0].choices, ["Red"]);
    let bounds: Vec<_> = fields.iter().map(|field| (field.min, field.max)).collect();
    assert_eq!(bounds, [(None, None), (Some(1.0), None), (None, Some(1.0))]);
    turn.accept("q", json!({ "values": { "colour": "Red", "count": 3, "tags": ["Aye"] } })).unwrap();
    assert_eq!(turn.response("q").unwrap(), json!({ "colour": "#f00", "count": 3, "tags": ["a"] }));
}

#[test]
fn a_lone_text_with_a_length_is_a_form_and_fields_must_be_told_apart() {
    let asked = turn().form(json!({ "pin": { "type": "string", "maxLength": 4 } }), &[]);
    assert!(matches!(asked.mode, InputMode::Form { fields } if fields[0].max == Some(4.0)));
    let schema =
        json!({ "type": "object", "properties": { "a b": { "type": "string" }, "a  b": { "type": "string" } } });
    let request = json!({ "mode": "form", "requestedSchema": schema, "sessionId": "s", "message": "m" });
    assert!(Request::input(from_value(request).unwrap()).is_err());
}

#[test]
fn a_page_must_be_http_and_its_visit_answers_the_request() {
    let page = |url| json!({ "mode": "url", "elicitationId": "e", "url": url, "sessionId": "s", "message": "m" });
    assert!(Request::input(from_value(page("javascript:void(0)")).unwrap()).is_err());
    let mut turn = turn();
    assert_eq!(turn.elicit(page("https://a.example/x")).mode, InputMode::Url { url: "https://a.example/x".into() });
    turn.feed(Event::Visited("e".into()));
    assert_eq!(turn.response("q").unwrap(), json!({ "action": "accept" }));
    assert_eq!(turn.updates().last(), Some(&Update::Withdrawn("q".into())));
}
