import { type Action, reduce, type State } from './reducer';

export class Store {
  readonly #listeners = new Set<() => void>();

  constructor(public state: State) {}

  dispatch(action: Action): void {
    this.state = reduce(this.state, action);
    for (const listener of this.#listeners) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
