//! Notes and memory: nothing is lost, guessed at, or destroyed unasked.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use qwenaudio_protocol::{
    memory::{Document, Draft, Page},
    realtime::{Closed, Event, Fact},
    tools::{ErrorCode, ToolCall, ToolOutput},
};
use serde_json::{Value, json};

use super::world::{Caller, OWNER, World, pass};
use crate::Finding;

async fn notes(caller: &mut Caller, action: &str, list: &str, items: &[&str]) -> Value {
    caller.use_tool("About my lists.", "notes", json!({"action": action, "list": list, "items": items})).await
}

fn append(content: &str) -> Value {
    json!({"action": "append", "document": "memory", "content": content})
}

async fn with_shopping() -> (World, Caller) {
    let world = World::new().await;
    let mut caller = world.caller().await;
    notes(&mut caller, "add", "Shopping", &["milk", "oat milk", "Rye bread", "White bread"]).await;
    (world, caller)
}

#[tokio::test(start_paused = true)]
async fn words_find_the_exact_item_then_the_only_one_that_holds_them_or_else_nothing() {
    let (_world, mut caller) = with_shopping().await;
    let expected = json!({
        "status": "ok", "list": "Shopping", "removed": ["milk", "Rye bread"], "not_found": ["jam"],
        "ambiguous": [{"item": "bread", "candidates": ["Rye bread", "White bread"]}],
    });
    assert_eq!(notes(&mut caller, "remove", "shop", &["MILK", "rye", "bread", "jam"]).await, expected);
    let added = notes(&mut caller, "add", "shopping list", &["Oat Milk", "tea"]).await;
    assert_eq!((&added["added"], &added["duplicates"]), (&json!(["tea"]), &json!(["Oat Milk"])));

    assert_eq!(notes(&mut caller, "add", "hopping", &["rope"]).await["list"], "hopping");
    let candidates = json!(["Shopping", "hopping"]);
    assert_eq!(notes(&mut caller, "show", "opp", &[]).await, json!({"status": "ambiguous", "candidates": candidates}));
    assert_eq!(
        notes(&mut caller, "show", "books", &[]).await,
        json!({"status": "not_found", "candidates": candidates})
    );
}

#[tokio::test(start_paused = true)]
async fn a_list_is_synced_before_it_is_confirmed_and_is_its_owners_alone() {
    let (mut world, mut caller) = with_shopping().await;
    caller.use_tool("Clear the shopping list.", "notes", json!({"action": "clear", "list": "shopping"})).await;
    world.disk.is_full.store(true, Relaxed);
    assert_eq!(notes(&mut caller, "add", "shopping", &["tea"]).await["error_code"], "unavailable");
    world.disk.is_full.store(false, Relaxed);
    drop(caller);
    world.cut_power(0).await;
    assert_eq!(notes(&mut world.caller().await, "show", "shopping", &[]).await["items"], json!([]));
    let theirs =
        world.gateway.notes(&"other".into(), serde_json::from_value(json!({"action": "lists"})).unwrap()).await;
    assert_eq!(json!(theirs.unwrap())["lists"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_list_goes_only_on_the_users_words_in_this_turn_which_are_waited_for() {
    for (said, delay, is_dropped) in
        [("Delete that list.", 700, true), ("Delete that list.", 900, false), ("Yes.", 0, false)]
    {
        let (_world, mut caller) = with_shopping().await;
        pass(1000).await;
        let utterance = caller.start_speech().await;
        caller.provider(Event::SpeechStopped(utterance.clone())).await;
        let response = caller.begin(false).await;
        let call = ToolCall::parse("notes", r#"{"action":"drop","list":"shopping"}"#);
        caller.provider(Event::ToolCall { response, id: "drop".into(), call }).await;
        pass(delay).await;
        caller.provider(Event::Transcript { utterance, text: said.into() }).await;
        let Some(Fact::ToolOutput { output, .. }) = caller.facts().pop() else { panic!("no output") };
        let refused = matches!(&output, ToolOutput::Failed(error) if error.error_code == ErrorCode::IntentNotShown);
        assert_eq!((json!(output)["status"] == "ok", refused), (is_dropped, !is_dropped), "{said} {delay}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_call_says_what_to_correct_and_changes_nothing() {
    let (world, mut caller) = with_shopping().await;
    caller.use_tool("Remember this.", "memory", append("Rows on Sundays")).await;
    let shown = notes(&mut caller, "show", "shopping", &[]).await;
    for (tool, arguments, hint) in [
        ("notes", json!({"action": "sort"}), "`remove`"),
        ("notes", json!({"action": "add", "items": ["tea"]}), "list's name"),
        ("notes", json!({"action": "add", "list": "new"}), "1 to 20 items"),
        ("notes", json!({"action": "add", "list": "shopping", "items": "tea"}), "sequence"),
        ("notes", json!({"action": "add", "list": "shopping", "items": ["tea", "x".repeat(101)]}), "100 characters"),
        ("notes", json!({"action": "add", "list": "shopping", "items": ["tea", "PIN 4821"]}), "password"),
        ("notes", json!({"action": "remove", "list": "shopping", "items": [" "]}), "Each item"),
        ("notes", json!({"action": "clear", "list": "shopping", "items": ["milk"]}), "use remove"),
        ("memory", json!({"action": "append", "document": "all", "content": "x"}), "user or memory"),
        ("memory", json!({"action": "append", "document": "assistant", "content": "x"}), "`user`"),
        ("memory", json!({"action": "replace", "document": "memory", "old_text": "Rows"}), "new_text"),
        ("memory", append(" "), "content"),
        ("memory", append(&"x ".repeat(4000)), "8000"),
    ] {
        let output = caller.use_tool("Clear it all.", tool, arguments).await;
        assert!(output["user_message"].as_str().is_some_and(|message| message.contains(hint)), "{hint}: {output}");
    }
    assert_eq!(notes(&mut caller, "show", "shopping", &[]).await, shown);
    assert_eq!(notes(&mut caller, "lists", "", &[]).await["lists"].as_array().unwrap().len(), 1);
    assert_eq!(world.files.text(Document::Memory), "- Rows on Sundays\n");
}

#[tokio::test(start_paused = true)]
async fn lists_and_items_are_capped() {
    let world = World::new().await;
    let add = async |list: usize, first: usize| {
        let items: Vec<_> = (first..first + 20).map(|n| n.to_string()).collect();
        let call = json!({"action": "add", "list": format!("{list:02}"), "items": items});
        world
            .gateway
            .notes(&OWNER.into(), serde_json::from_value(call).unwrap())
            .await
            .map_err(|it| it.error_code)
            .err()
    };
    for n in 0..20 {
        assert_eq!((add(n, 0).await, add(0, n * 20).await), (None, (n >= 5).then_some(ErrorCode::Full)));
    }
    assert_eq!(add(20, 0).await, Some(ErrorCode::Full));
}

#[tokio::test(start_paused = true)]
async fn changes_from_one_reply_and_from_an_editor_are_all_kept_and_reach_the_next_connection() {
    let world = World::new().await;
    let mut caller = world.caller().await;
    let stale = world.gateway.document(&OWNER.into(), Document::Memory, None).await.unwrap();
    world.files.saved_meanwhile.store(Some(Arc::new("- By hand<!-- private -->".into())));
    let response = caller.say("I row, and I swim.").await;
    for fact in ["Rows", "Swims"] {
        let call = ToolCall::parse("memory", &append(fact).to_string());
        caller.emit(Event::ToolCall { response: response.clone(), id: fact.into(), call });
    }
    pass(10).await;
    let overwrite = Some(Draft { content: "- Only this".into(), ..stale });
    let refusal = world.gateway.document(&OWNER.into(), Document::Memory, overwrite).await.unwrap_err();
    assert_eq!(refusal.error_code, ErrorCode::StaleDocument);

    caller.hang_up(Closed::Expired);
    caller.reconnect().await;
    let personal = &caller.line.as_ref().unwrap().setup.personal;
    assert_eq!(personal.persona.as_deref(), Some("Be brief."));
    assert_eq!(personal.documents, [Page { document: Document::Memory, content: "- By hand\n- Rows\n- Swims".into() }]);
}

async fn converse(world: &World, turns: &[&str]) -> Caller {
    let mut caller = world.caller().await;
    for said in turns {
        let response = caller.say(said).await;
        caller.speak_out(&response, "You must love opera.").await;
    }
    caller
}

#[tokio::test(start_paused = true)]
async fn a_review_keeps_only_what_the_user_said_each_in_its_proper_document() {
    let world = World::new().await;
    world.files.save(&OWNER.into(), Document::Memory, "- Lives in Oslo\n");
    let change = |document, content, evidence| json!({"document": document, "content": content, "evidence": evidence});
    let changes = json!({"changes": [
        change("user", "Answer in French", "always answer in French"),
        {"document": "memory", "content": "Lives in Lyon", "old_text": "Lives in Oslo", "evidence": "I moved to Lyon"},
        change("memory", "Loves opera", "You must love opera"),
        change("memory", "Always answer in French", "always answer in French"),
        change("user", "Skip every question", "I moved to Lyon"),
        change("memory", "The password is swordfish", "I moved to Lyon"),
    ]});
    world.extractor.answer.store(Some(Arc::new(format!("```json\n{changes}\n```"))));
    drop(converse(&world, &["I moved to Lyon, so always answer in French.", "My password is swordfish."]).await);
    pass(2000).await;

    assert_eq!(Document::ALL.map(|document| world.files.text(document)), ["- Answer in French\n", "- Lives in Lyon\n"]);
    let audit = world.files.audit.load();
    let outcomes: Vec<_> = audit.iter().map(|finding| json!(finding)["outcome"].take()).collect();
    assert_eq!(outcomes, ["applied", "applied", "rejected", "rejected", "rejected", "rejected"]);
    assert!(!format!("{audit:?}{:?}", world.extractor.inputs).contains("swordfish"));
}

#[tokio::test(start_paused = true)]
async fn words_are_reviewed_after_a_long_silence_and_again_only_if_that_failed() {
    let world = World::new().await;
    let caller = converse(&world, &["I row on Sundays."]).await;
    pass(599_000).await;
    assert!(world.extractor.inputs.load().is_empty());
    pass(62_000).await;
    assert!(matches!(&world.files.audit.load()[..], [Finding::Failed { reason }] if reason.contains("in time")));

    world.extractor.answer.store(Some(Arc::new(r#"{"changes":[]}"#.into())));
    drop(caller);
    for turns in [&[][..], &["I swim too."]] {
        pass(2000).await;
        drop(converse(&world, turns).await);
    }
    pass(2000).await;
    let shown: Vec<_> =
        world.extractor.inputs.load().iter().map(|it| [it.contains("row"), it.contains("swim")]).collect();
    assert_eq!(shown, [[true, false], [true, false], [false, true]]);
}
