import { D1_MIGRATIONS } from "../../../migrations/d1/index.ts";
import manifest from "../../../package.json" with { type: "json" };
import { checkDeployment } from "../../features/diagnostics/deployment.ts";
import { Diagnostics } from "../../features/diagnostics/schemas.ts";
import { BROWSE, DEFAULT_ADMIN } from "../../features/keys/access.ts";
import { getNamespace } from "../../features/namespaces/namespaces.ts";
import { DEFAULT_MODELS } from "../../models/names.ts";
import { configuredPrefixes } from "../../models/settings.ts";
import { DEFAULT_NAMESPACE } from "../../store/namespace.ts";
import { Routes } from "../http/router.ts";
import { ProviderList } from "./schemas.ts";

export const operationRoutes = new Routes("Operations");

operationRoutes.add(
  "GET /v1/belay/diagnostics",
  "Check this deployment's storage, keys and settings",
  { id: "getDiagnostics", scopes: DEFAULT_ADMIN, answer: Diagnostics, says: "The findings, good and bad." },
  async ({ store, env }) => {
    const findings = await checkDeployment(store, env, Object.keys(D1_MIGRATIONS));
    return { type: "diagnostics", version: manifest.version, findings };
  },
);

operationRoutes.add(
  "GET /v1/belay/providers",
  "List the model providers that have a key or an address",
  { id: "listProviders", scopes: BROWSE, answer: ProviderList, says: "The providers. None of them was called." },
  async ({ store, env }) => {
    const own = store.namespace === DEFAULT_NAMESPACE ? [] : (await getNamespace(store, store.namespace)).providers;
    // A compatible server needs an address, which only the server can have.
    const prefixes = new Set([...configuredPrefixes(env), ...own.filter((provider) => provider !== "compat")]);
    const data = [...prefixes].map((prefix) => ({
      type: "provider" as const,
      prefix,
      default_model: DEFAULT_MODELS[prefix] ?? null,
    }));
    return { data };
  },
);
