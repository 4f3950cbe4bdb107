// The entry `turnkeep/testing`: a model and a judge that follow a script, and checks for a store.

export { scriptedJudge } from './testing/judge.js';
export {
  type ModelRequest,
  type ScriptedModel,
  type ScriptedReply,
  scriptedModel,
} from './testing/model.js';
export { checkStore } from './testing/store.js';
