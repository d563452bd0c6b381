// Sign in and out. The key is kept in a cookie that scripts cannot read.

import { call, root } from "./api.js";
import { STAY } from "./forms.js";

const cookie = `console/key?root=${encodeURIComponent(root.pathname)}`;

export const actions = {
  async signIn(form, { key }) {
    // A header holds bytes, and a pasted key may hold any character.
    const bytes = String.fromCharCode(...new TextEncoder().encode(key.trim()));
    await call(`POST ${cookie}`, null, { headers: { Authorization: `Bearer ${bytes}` } }).catch((refusal) => {
      throw Object.assign(refusal, { fields: [["key"]] });
    });
    if (!location.pathname.endsWith("/console/key")) return;
    location.replace(root + (new URLSearchParams(location.search).get("next") ?? ""));
    return STAY;
  },
  async signOut() {
    await call(`DELETE ${cookie}`);
    location.assign(root);
    return STAY;
  },
};
