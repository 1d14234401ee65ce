import { Claims } from "../../src/runtime/capacity/claims.ts";
import { memoryDatabase } from "../support/database.ts";

/** The real queue for sandboxes, hosted as its object hosts it. */
export class FakeCapacity {
  readonly database = memoryDatabase("capacity");
  #claims = new Claims(this.database, 1000);
  readonly world;

  constructor(world) {
    this.world = world;
  }

  limitTo(most: number) {
    this.#claims = new Claims(this.database, most);
  }

  portOf(id: string) {
    return {
      claim: async (generation, isSpare) => {
        if (isSpare) return this.#claims.claimSpare(id, generation);
        const position = this.#claims.claim(id, generation);
        if (this.#claims.isContended) this.#review();
        return position;
      },
      release: async (generation) => this.#claims.release(id, generation) && this.#review(),
    };
  }

  #review() {
    const ask = (id, isContended) =>
      this.world
        .host(id)
        .invoke("reviewClaim", isContended)
        .catch((error) => error.status !== 404);
    setTimeout(() => this.#claims.review(ask, Date.now()), 20);
  }
}
