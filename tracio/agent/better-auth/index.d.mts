import type { BetterAuthPlugin, GenericEndpointContext, User } from "better-auth";
import type { Backend, Facts } from "../backend.mjs";

export type Action = "signup" | "login" | "login_failed" | "password_reset";

interface CommonOptions {
  backend: Backend;
  /** The public port's URL, as browsers reach it. */
  endpoint: string;
  publicKey: string;
  /** Gives a decision's facts. */
  facts?(action: Action, ctx: GenericEndpointContext): Facts | undefined | Promise<Facts | undefined>;
  /** True for a sign-up or login that needs no decision. A user who is being created may lack an ID. */
  exempt?(user: Partial<User>, ctx: GenericEndpointContext): boolean | Promise<boolean>;
}

export type TracioOptions = CommonOptions &
  (
    | {
        /** Mails the code with which a person passes a review. */
        sendCode(mail: { user: User; code: string }, request?: Request): unknown;
        secondFactor?: never;
      }
    | {
        /** The URL of your own page for a review, whose handler calls `heldLogin` and `release`. */
        secondFactor: string;
        sendCode?: never;
      }
  );

export function tracio(options: TracioOptions): Pick<BetterAuthPlugin, "init" | "hooks"> & { id: "tracio" };

/** The login that waits for its second factor in the browser that sent these headers. */
export function heldLogin(
  auth: { api: object },
  headers: Headers,
): Promise<{ user: User; action: "signup" | "login" } | null>;

/** The person has passed: trusts their browser and signs them in. Answer with this response, which sets the cookie. */
export function release(auth: { api: object }, headers: Headers): Promise<Response>;
