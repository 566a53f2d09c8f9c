import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as oniguruma from "vscode-oniguruma";
import * as textmate from "vscode-textmate";

const GRAMMAR = "syntaxes/tin.tmLanguage.json";

const registry = new textmate.Registry({
  onigLib: oniguruma
    .loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")))
    .then(() => oniguruma),
  loadGrammar: async () => textmate.parseRawGrammar(readFileSync(GRAMMAR, "utf8"), GRAMMAR),
});

/** The innermost scope of each token, by its text. */
async function scopes(code: string): Promise<Map<string, string | undefined>> {
  const grammar = await registry.loadGrammar("source.tin");
  assert(grammar);
  const found = new Map<string, string | undefined>();
  let state = textmate.INITIAL;
  for (const line of code.split("\n")) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    for (const token of tokens) {
      found.set(line.slice(token.startIndex, token.endIndex), token.scopes.at(-1));
    }
  }
  return found;
}

const CASES: [code: string, token: string, scope: string][] = [
  ["void Troll::OnHit(int damage)", "Troll", "entity.name.type"],
  ["void Troll::OnHit(int damage)", "OnHit", "entity.name.function.member"],
  ["limited class Camera : CInstance", "Camera", "entity.name.type"],
  ["object t = create Troll();", "Troll", "entity.name.type"],
  ["lazy int size = 1;", "lazy", "storage.modifier"],
  ["int lazy = 1;", "lazy", "variable.other"],
  ["self.default = 2;", "default", "variable.other.member"],
  ["items:push(1);", "push", "entity.name.function.member"],
  ["x = 1.5e-3f;", "1.5e-3f", "constant.numeric"],
  ["x = 0xFF00;", "0xFF00", "constant.numeric"],
  ["int größe2;", "größe2", "variable.other"],
  ['Print("a\\"b"); end', "end", "variable.other"],
  ["s = `one\nif two`;", "if two", "string.quoted.other"],
  ["/* one\nwhile */", "while ", "comment.block"],
  ["/// Says hello.", "/// Says hello.", "comment.line.documentation"],
];

for (const [code, token, scope] of CASES) {
  test(`${JSON.stringify(token)} in ${JSON.stringify(code)}`, async () => {
    assert.equal((await scopes(code)).get(token), `${scope}.tin`);
  });
}

test("every reserved word of the lexer is highlighted", async () => {
  const list = /KEYWORDS[^=]*=([^;]*);/.exec(readFileSync("../../src/syntax/token.rs", "utf8"));
  const words = list?.[1]?.match(/\w+/g) ?? [];
  assert(words.length > 30);
  for (const word of words) {
    const scope = (await scopes(word)).get(word) ?? "";
    assert.match(scope, /^(keyword|storage|constant\.language|variable\.language)/, word);
  }
});
