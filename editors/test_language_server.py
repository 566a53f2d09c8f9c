"""Tests `tin lsp` through pytest-lsp, as Neovim and as VS Code would use it."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

import pytest
import pytest_lsp
from lsprotocol import types
from pytest_lsp import ClientServerConfig, LanguageClient, client_capabilities

TIN = Path(__file__).parent.parent / "target" / "debug" / "tin"

FILES = {
    "host.d.tin": """
/// Plays a sound once.
void PlaySound(string name, float volume = 1) {}
class Turret
{
    /// How far it shoots.
    float range;
}
""",
    "lib é/monsters.tin": """
/// Something to fight.
class Monster { int health = 10; }
class Troll : Monster { string[] loot; }
class Wall { int health = 99; int height; }
struct Stats { int armor; vector3f reach; }

/// Takes damage.
/// It may die.
void Monster::Hit(int damage, bool is_critical = false)
{
    self.health -= damage * gDifficulty;
}
void Wall::Mend() { self.health += 1; }
""",
    "main.tin": """int gDifficulty = 2;
include("lib é/monsters.tin");
object troll = create Troll();
Print("é😀"); troll.Hit(3); Print(troll.health);
schedule(troll, 10, "Hit", 1);
PlaySound("roar");
""",
    "another_game.tin": 'include("lib é/monsters.tin");',
    "other.tin": "int gDifficulty = 5;\nPrint(gDifficulty);\n",
}
MONSTERS = "lib é/monsters.tin"

pytestmark = pytest.mark.asyncio


@dataclass
class Editor:
    client: LanguageClient
    folder: Path

    def document(self, name: str) -> types.TextDocumentIdentifier:
        return types.TextDocumentIdentifier((self.folder / name).as_uri())

    async def diagnostics(self, name: str, version: int) -> list[types.Diagnostic]:
        while True:
            news = await self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
            if (news.uri, news.version) == (self.document(name).uri, version):
                return list(news.diagnostics)

    async def open(self, name: str, text: str | None = None) -> list[types.Diagnostic]:
        item = types.TextDocumentItem(self.document(name).uri, "tin", 1, text or FILES[name])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.diagnostics(name, 1)

    async def type_after_main(self, code: str) -> types.Position:
        """Opens the main file with more code, in which a bar is the cursor."""
        text = FILES["main.tin"] + code
        await self.open("main.tin", text.replace("|", ""))
        return position(text, "|")

    def described(self, locations: object) -> list[tuple[str, int]]:
        assert isinstance(locations, (list, tuple))
        names = {self.document(name).uri: name for name in FILES}
        return sorted((names[it.uri], it.range.start.line) for it in locations)


def position(text: str, part: str) -> types.Position:
    lines = text[: text.index(part)].split("\n")
    return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)


@pytest_lsp.fixture(  # type: ignore[misc]
    params=["neovim", "visual-studio-code"],
    config=ClientServerConfig(server_command=[str(TIN), "lsp"]),
)
async def client(
    lsp_client: LanguageClient, request: pytest.FixtureRequest, tmp_path: Path
) -> AsyncIterator[None]:
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    capabilities = client_capabilities(request.param)
    await lsp_client.initialize_session(
        types.InitializeParams(capabilities, root_uri=tmp_path.as_uri())
    )
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def editor(client: LanguageClient, tmp_path: Path) -> Editor:
    return Editor(client, tmp_path)


async def test_a_file_is_checked_with_the_one_that_includes_it(editor: Editor) -> None:
    assert await editor.open(MONSTERS) == []
    assert await editor.open("main.tin") == []


async def test_diagnostics_follow_edits_after_accents_and_emoji(editor: Editor) -> None:
    text = 'Print("é😀"); Prnt(1);\r\n'
    [warning] = await editor.open("new.tin", text)
    assert warning.message == "unknown function `Prnt`; did you mean `Print`?"
    assert warning.range == types.Range(position(text, "Prnt"), position(text, "(1)"))

    change = types.TextDocumentContentChangePartial(warning.range, "Print")
    document = types.VersionedTextDocumentIdentifier(2, editor.document("new.tin").uri)
    editor.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
    assert await editor.diagnostics("new.tin", 2) == []


async def test_a_mistake_in_an_included_file_is_shown_there(editor: Editor) -> None:
    (editor.folder / "broken.tin").write_text("\nint broken = ;")
    await editor.open("new.tin", 'include("broken.tin");')
    uri = editor.document("broken.tin").uri
    while uri not in editor.client.diagnostics:
        await editor.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    assert [it.range.start.line for it in editor.client.diagnostics[uri]] == [1]


async def test_a_file_that_does_not_parse_has_each_mistake_reported(editor: Editor) -> None:
    found = await editor.open(
        "new.tin", 'int a = ;\nvoid F() { int b = "x" * 2; }\nvoid G() { a = }'
    )
    assert [it.range.start.line for it in found] == [0, 1, 2]


@pytest.mark.parametrize(
    ("code", "wanted", "unwanted"),
    [
        ("void F(int amount) {\n  int more = am|", {"amount", "gDifficulty", "PlaySound"}, {"Hit"}),
        ("troll.|", {"Hit", "health", "loot", "SetParent"}, {"height", "Mend", "Print"}),
        ("troll.loot:|\nPrint(1);", {"push", "count"}, {"Hit", "substring"}),
        ("void Troll::Roar() { if (self.h|) }", {"health", "Hit"}, {"height"}),
        ("void F(Stats[] all) { all[0].reach:| }", {"x", "length"}, {"armor"}),
        ("void F(object any) { any.| }", {"Hit", "Mend", "range"}, {"substring"}),
        ("void Troll::Roar() { Monster::| }", {"Hit"}, {"health", "Mend"}),
        ("object t = create |", {"Troll", "Turret", "CInstance"}, {"Stats", "Print"}),
        ("void F() { for (int step = 0; step < 3; st|) {} }", {"step"}, {"Hit"}),
        ("void F(string[] all) { foreach (string s : all)\n s.|\n}", {"upper"}, {"Hit"}),
        ("void F(int outer) { if (outer) {\n}\nvoid G(int inner) {\nin| }", {"inner"}, {"outer"}),
        ("troll.\n  |", {"Hit"}, {"Print"}),
        ('Print("unfinished |', set(), {"Print"}),
        ("// troll.|", set(), {"Hit", "Print"}),
    ],
)
async def test_completion(editor: Editor, code: str, wanted: set[str], unwanted: set[str]) -> None:
    params = types.CompletionParams(editor.document("main.tin"), await editor.type_after_main(code))
    items = await editor.client.text_document_completion_async(params)
    assert not isinstance(items, types.CompletionList)
    labels = {item.label for item in items or []}
    assert (wanted - labels, unwanted & labels) == (set(), set())


@pytest.mark.parametrize(
    ("code", "parameter", "doc"),
    [
        ("troll.Hit(max(1, 2), |", "bool is_critical = false", "Takes damage.\nIt may die."),
        ('PlaySound("a, b"|);', "string name", "Plays a sound once."),
        ("Print(1, 2, |", "...", "Prints its arguments as one line, with nothing between them."),
        ("vector3f(1, |", "float y", "Makes a vector."),
        ("Stats(1, |", "vector3f reach", None),
    ],
)
async def test_signatures(editor: Editor, code: str, parameter: str, doc: str | None) -> None:
    cursor = await editor.type_after_main(code)
    params = types.SignatureHelpParams(editor.document("main.tin"), cursor)
    answer = await editor.client.text_document_signature_help_async(params)
    assert answer and answer.active_parameter is not None
    [signature] = answer.signatures
    assert signature.parameters
    offsets = signature.parameters[answer.active_parameter].label
    assert not isinstance(offsets, str)
    assert (signature.label[offsets[0] : offsets[1]], signature.documentation) == (parameter, doc)


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ("troll.H|it(1);", "void Monster::Hit(int damage, bool is_critical = false)\n```\nTakes"),
        ("object t = create Turret(); t.ra|nge = 1;", "float range\n```\nHow far it shoots."),
        ("create Mon|ster();", "class Monster\n```\nSomething to fight."),
        ("sq|rt(2);", "float sqrt(float x)\n```\nThe square root."),
    ],
)
async def test_hover(editor: Editor, code: str, shown: str) -> None:
    params = types.HoverParams(editor.document("main.tin"), await editor.type_after_main(code))
    answer = await editor.client.text_document_hover_async(params)
    assert answer and isinstance(answer.contents, types.MarkupContent)
    assert shown in answer.contents.value


@pytest.mark.parametrize(
    ("name", "part", "found"),
    [
        ("main.tin", "Hit(3)", (MONSTERS, 9)),
        ("main.tin", "health", (MONSTERS, 2)),
        ("main.tin", 'Hit"', (MONSTERS, 9)),
        ("main.tin", "monsters", (MONSTERS, 0)),
        ("main.tin", "PlaySound", ("host.d.tin", 2)),
        (MONSTERS, "gDifficulty", ("main.tin", 0)),
        (MONSTERS, "damage *", (MONSTERS, 9)),
        (MONSTERS, "health += 1", (MONSTERS, 4)),
    ],
)
async def test_definition(editor: Editor, name: str, part: str, found: tuple[str, int]) -> None:
    await editor.open(name)
    params = types.DefinitionParams(editor.document(name), position(FILES[name], part))
    assert editor.described(await editor.client.text_document_definition_async(params)) == [found]


@pytest.mark.parametrize(
    ("part", "found"),
    [
        ("gDifficulty", [(MONSTERS, 11), ("main.tin", 0)]),
        ("health", [(MONSTERS, 2), (MONSTERS, 11), ("main.tin", 3)]),
        ("Hit(3)", [(MONSTERS, 9), ("main.tin", 3), ("main.tin", 4)]),
    ],
)
async def test_references(editor: Editor, part: str, found: list[tuple[str, int]]) -> None:
    await editor.open("main.tin")
    context = types.ReferenceContext(include_declaration=True)
    cursor = position(FILES["main.tin"], part)
    params = types.ReferenceParams(context, editor.document("main.tin"), cursor)
    assert editor.described(await editor.client.text_document_references_async(params)) == found


async def test_symbols(editor: Editor) -> None:
    params = types.DocumentSymbolParams(editor.document(MONSTERS))
    outline = await editor.client.text_document_document_symbol_async(params) or []
    names = ["Monster", "Troll", "Wall", "Stats", "Monster::Hit", "Wall::Mend"]
    assert [symbol.name for symbol in outline] == names
    assert isinstance(outline[2], types.DocumentSymbol)
    assert [symbol.name for symbol in outline[2].children or []] == ["health", "height"]

    found = await editor.client.workspace_symbol_async(types.WorkspaceSymbolParams("plysnd")) or []
    assert editor.described([symbol.location for symbol in found]) == [("host.d.tin", 2)]
