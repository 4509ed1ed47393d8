import { page } from '../page';
import { savedPreferences } from '../preferences';
import { en } from './en';
import { zh } from './zh';

const asked = page.language || savedPreferences.load().language || navigator.language;
const isChinese = asked.toLowerCase().startsWith('zh');

export const locale = isChinese ? 'zh-CN' : /^en-[A-Z]{2}$/.test(asked) ? asked : 'en';

/** The page's words, in the user's language. */
export const t = isChinese ? zh : en;

const clock = new Intl.DateTimeFormat(locale, { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' });
const calendar = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'short' });

export const { timeZone } = clock.resolvedOptions();

/** A date and time, with the year if it is not this one. */
export function moment(at: number): string {
  return (new Date(at).getFullYear() === new Date().getFullYear() ? clock : calendar).format(at);
}
