"""The worked example: widgets, and a workspace that holds them."""

from lenient_core.coercers import chain, derive, ids_from, nest, rename, slug
from tests.helpers import tool

SPEC = {
    "type": "object",
    "properties": {"kind": {"type": "string"}, "props": {"type": "object"}},
    "required": ["kind", "props"],
}
TOOLS = [
    tool("widget_create", name="string", spec=SPEC),
    tool(
        "workspace_create", name="string", widget_ids={"type": "array", "items": {"type": "string"}}
    ),
    tool("workspace_apply", workspace_id="string"),
]
COERCERS = {
    "widget_create": chain(
        rename(type="kind"),
        nest("props", keep=["name", "kind", "spec"]),
        nest("spec", keep=["name"]),
        derive("name", lambda args: slug(args["spec"]["kind"], *args["spec"]["props"].values())),
    ),
    "workspace_create": chain(
        rename(widgets="widget_ids"), ids_from("widget_create", "widget_ids")
    ),
    "workspace_apply": chain(
        rename(workspace="workspace_id", name="workspace_id"),
        ids_from("workspace_create", "workspace_id"),
    ),
}
