import type { BetterAuthClientPlugin } from "better-auth/client";
import type { Device } from "../backend.mjs";

export interface TracioClientOptions {
  endpoint: string;
  publicKey: string;
  /** Called when a sign-up or login gets a review. By default the browser goes to that URL. */
  onSecondFactor?(url: string): unknown;
}

type Result<Data> = Promise<
  { data: Data; error: null } | { data: null; error: { code?: string; message?: string; status: number } }
>;

/** Better Auth's client makes each of these from its path. */
interface Calls {
  tracio: {
    verifyCode(body: { code: string }): Result<{ token: string; url: string }>;
    /** Sends the code again. Its error is SECOND_FACTOR_REQUIRED. */
    resume(): Result<never>;
    devices(): Result<Omit<Device, "visitor_id">[]>;
    revokeDevice(body: { id: string }): Result<{ revoked: boolean }>;
  };
}

/** Sends an event ID with each sign-up, login and request for a reset. */
export function tracioClient(
  options: TracioClientOptions,
): Pick<BetterAuthClientPlugin, "fetchPlugins"> & { id: "tracio"; getActions(): Calls };
