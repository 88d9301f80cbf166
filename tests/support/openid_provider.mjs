// A certified OpenID provider, whose login page takes any subject and name. Arguments: library, port, callback.
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

const [library, port, callback] = process.argv.slice(2);
const { default: Provider } = await import(pathToFileURL(library));
const names = new Map();
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [
    { client_id: "r4", client_secret: "the-clients-secret", redirect_uris: [callback] },
    { client_id: "public", token_endpoint_auth_method: "none", redirect_uris: [callback] },
  ],
  claims: { openid: ["sub"], profile: ["preferred_username"], email: ["email"] },
  cookies: { keys: ["for-tests"] },
  features: { devInteractions: { enabled: false } },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, preferred_username: names.get(sub) }) }),
});

provider.use(async (context, next) => {
  if (!context.path.startsWith("/interaction/")) return next();
  if (context.method === "GET") {
    context.body = '<h1>Provider</h1><form method="post"><input name="sub"><input name="name"><button>Go</button></form>';
    return;
  }
  const form = new URLSearchParams(await text(context.req));
  const { params } = await provider.interactionDetails(context.req, context.res);
  let result = { error: "access_denied", error_description: "<b>You</b> are not on the list" };
  if (form.get("sub")) {
    names.set(form.get("sub"), form.get("name"));
    const grant = new provider.Grant({ accountId: form.get("sub"), clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    result = { login: { accountId: form.get("sub") }, consent: { grantId: await grant.save() } };
  }
  context.redirect(await provider.interactionResult(context.req, context.res, result));
});
provider.listen(port, "127.0.0.1");
