import { createAuthClient } from "better-auth/client";
import { tracioClient } from "tracio-agent/better-auth/client";

const site = await (await fetch("/site.json")).json();
const auth = createAuthClient({ plugins: [tracioClient(site)] });

const token = new URLSearchParams(location.search).get("token"); // from the link in a reset's mail
const actions = {
  signIn: (fields) => auth.signIn.email(fields),
  signUp: (fields) => auth.signUp.email({ ...fields, name: fields.email }),
  reset: ({ email, password }) =>
    token
      ? auth.resetPassword({ token, newPassword: password })
      : auth.requestPasswordReset({ email, redirectTo: "/" }),
  signOut: () => auth.signOut(),
};

async function show(message) {
  const { data } = await auth.getSession();
  document.querySelector("[role=status]").textContent =
    message ?? (data ? `Signed in as ${data.user.email}` : "Signed out");
}

document.querySelector("form").addEventListener("submit", async (submission) => {
  submission.preventDefault();
  const fields = Object.fromEntries(new FormData(submission.target));
  submission.submitter.disabled = true;
  const { data, error } = await actions[submission.submitter.value](fields);
  submission.submitter.disabled = false;
  await show((error ?? data).message);
});
await show();
