import { render } from "preact";
import { App } from "./app.tsx";
import { followSignInLink } from "./client/sign-in.ts";

// A link that is pasted into an open tab changes only the fragment.
addEventListener("hashchange", () => void followSignInLink());
await followSignInLink();
render(<App />, document.body);
