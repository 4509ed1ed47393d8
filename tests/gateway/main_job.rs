//! The whole product: real speech, no key, a real agent.

use serde_json::json;

use crate::support::{
    World,
    microphone::Person,
    model::{Step, use_opencode},
};

#[tokio::test(flavor = "multi_thread")]
async fn a_spoken_request_is_allowed_by_a_spoken_yes_and_its_result_is_heard() {
    let mut world = World::new();
    let command = json!({"command": "echo hello > greeting.txt", "description": "Writes the greeting"});
    let steps = vec![Step::Call("bash", command), Step::Say("I created the **greeting** file.\n\n```\nhello\n```")];
    let file = use_opencode(&mut world, vec![("greeting", steps)]).await.join("greeting.txt");
    world.start().await;
    let mut person = Person::join(&world).await;

    person.say("Please create a greeting file in the project.");
    person.client.next("task.accepted").await;
    let permission = person.client.next("task.permission.requested").await["task"]["authorization"].take();
    assert_eq!(permission["operation"]["command"], "echo hello > greeting.txt");
    let question = person.hear("permission").await;
    assert!(question.contains("hello"), "{question}");
    assert!(!file.exists());

    person.say("Yes, go ahead.");
    let result = person.hear("announcement").await;
    assert!(result.contains("created the greeting file"), "{result}");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "hello\n");
    assert_eq!(person.client.next("task.notification.delivered").await["task"]["notificationOutcome"], "heard");
}
