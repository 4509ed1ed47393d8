import { page } from '../page';
import { savedPreferences } from '../preferences';
import { en } from './en';
import { zh } from './zh';

const asked = page.language || savedPreferences.load().language || navigator.language;
const isChinese = asked.toLowerCase().startsWith('zh');

export const locale = isChinese ? 'zh-CN' : /^en-[A-Z]{2}$/.test(asked) ? asked : 'en';

/** The page's words, in the user's language. */
export const t = isChinese ? zh : en;
