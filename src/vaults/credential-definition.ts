import type { Credential, CredentialAuth, CredentialCreate, CredentialUpdate } from "../protocol/credentials.ts";
import type { InjectionLocationParams } from "../protocol/credentials.ts";
import { ApiError } from "../protocol/errors.ts";
import { patched } from "../protocol/fields.ts";
import { patchMetadata } from "../protocol/metadata.ts";

type Places = CredentialAuth["injection_location"];

function patchPlaces(current: Places, patch: InjectionLocationParams | null | undefined): Places {
  const places = { header: patch?.header ?? current.header, body: patch?.body ?? current.body };
  if (places.header || places.body) return places;
  throw new ApiError(400, "auth.injection_location: at least one of header and body must be true");
}

export function defineCredential(id: string, vaultId: string, params: CredentialCreate, now: string): Credential {
  const { type, secret_name, networking, injection_location } = params.auth;
  const unnamed = !injection_location;
  return {
    type: "vault_credential",
    id,
    vault_id: vaultId,
    display_name: params.display_name ?? null,
    auth: {
      type,
      secret_name,
      networking,
      injection_location: patchPlaces({ header: unnamed, body: unnamed }, injection_location),
    },
    metadata: params.metadata ?? {},
    created_at: now,
    updated_at: now,
    archived_at: null,
  };
}

export function reviseCredential(credential: Credential, params: CredentialUpdate, now: string): Credential {
  const { id, archived_at, auth } = credential;
  if (archived_at !== null) throw new ApiError(400, `Credential ${id} is archived, so it cannot be updated.`);
  return {
    ...credential,
    display_name: patched(credential.display_name, params.display_name, null),
    auth: {
      ...auth,
      networking: params.auth?.networking ?? auth.networking,
      injection_location: patchPlaces(auth.injection_location, params.auth?.injection_location),
    },
    metadata: patchMetadata(credential.metadata, params.metadata),
    updated_at: now,
  };
}
