import { expect, test } from './support/fixtures';

test('a reload in the middle of a task keeps the conversation, the question and the voice', async ({
  tab,
  gateway,
}) => {
  gateway.script({ run: 'touch built' }, { say: 'Built.' });
  await tab.startVoice();
  await tab.type('Please build it');
  await tab.hear('permission');

  await tab.page.reload();
  await expect(tab.log).toContainText(/Please build it.*On it\./);
  await expect(tab.status).toHaveAccessibleName(/Voice: Connected/);
  await tab.button('Allow once').click();
  await expect(tab.result).toContainText('Built.');
  await expect(tab.tasks).toContainText('Delivered');
});

test('when the gateway dies the page says so, and when it is back nothing is missing or doubled', async ({
  tab,
  gateway,
  voice,
}) => {
  gateway.script({ say: 'Built.' });
  await tab.startVoice();
  await tab.type('Please build it');
  await expect(tab.tasks).toContainText('Delivered');
  gateway.script({ run: 'touch shipped' });
  await tab.type('Please ship it');
  await expect(tab.question).toBeVisible();

  await gateway.stop('SIGKILL');
  await expect(tab.page.getByRole('alert')).toContainText('The gateway is not answering');
  await expect(tab.status).toHaveAccessibleName(/Gateway: Offline\. Voice: Unknown\. Agent: Unknown/);
  await expect(tab.button('Allow once')).toBeDisabled();
  await tab.audit('offline');

  await gateway.start();
  await expect(tab.tasks).toHaveText([/ship it.*Failed.*Delivered/, /build it.*Done/]);
  await expect(tab.question).toBeHidden();
  await expect(tab.log.getByText('Please build it')).toHaveCount(1);
  await tab.speak(voice.words);
  await expect(tab.log).toContainText(`You said: ${voice.words}`);
});

test('a gateway that hangs with its socket open is reported, and what it did on waking is shown', async ({
  tab,
  gateway,
}) => {
  gateway.script({ waitFor: 'go' }, { say: 'Built.' });
  await tab.type('Please build it');
  await expect.poll(() => gateway.read('prompt.json')).toContain('build it');
  gateway.setFrozen(true);
  gateway.write('go');
  await expect(tab.page.getByRole('alert')).toContainText('The gateway is not answering');
  await expect(tab.page).toHaveTitle('Offline · qwenaudio');

  gateway.setFrozen(false);
  await expect(tab.result).toContainText('Built.');
  await expect(tab.page.getByRole('alert')).toBeHidden();
  await tab.type('Still there');
  await expect(tab.log).toContainText('You said: Still there');
});

test("a closed conversation's question and result come to the one that is open", async ({ tab, openTab, gateway }) => {
  gateway.script({ waitFor: 'go' }, { run: 'touch built' }, { say: 'Built.' });
  await tab.startVoice();
  const other = await openTab('/?session=release');
  await other.type('Please build it');
  await expect(other.tasks).toContainText('Working');
  await other.page.close();

  gateway.write('go');
  await expect(tab.question).toContainText(/From “release”.*touch built/);
  await expect(tab.tasks).toContainText('From “release”');
  await tab.audit('borrowed');
  await tab.page.reload();
  await tab.button('Allow once').click();
  await expect(tab.result).toContainText('Built.');
  await expect(tab.tasks).toContainText(/Done.*Delivered/);
});

test('a voice service that goes away is reported', async ({ tab, voice }) => {
  await tab.startVoice();
  voice.close();
  await expect(tab.status).toHaveAccessibleName(/Voice: Unavailable/);
  await expect(tab.page.getByRole('alert').first()).toContainText('DashScope');
});
