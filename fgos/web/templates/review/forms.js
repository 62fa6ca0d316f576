// Fields and forms for lengths.

/** The length in a field, which may have a decimal comma and its unit; or NaN, and the field says what is wrong. */
function readLength(field, { zero = false } = {}) {
  const text = field.value.replace(/(mm|px)\s*$/, "").trim(), value = Number(text.replace(",", "."));
  const fault = /^[1-9]\d{0,2},\d{3}$/.test(text) ? `Is that ${text.replace(",", "")} or ${value}? Type it that way.`
    : Number.isFinite(value) && (value > 0 || (zero && value === 0)) ? "" : "Type a number above zero.";
  field.setCustomValidity(fault);
  field.addEventListener("input", () => field.setCustomValidity(""), { once: true });
  return fault ? NaN : value;
}

/** A form of lengths in millimetres. `fields` maps names to [label, value]. */
function millimetreForm(fields, action, onSubmit) {
  const inputs = Object.entries(fields).map(([name, [, value]]) =>
    html("input", { name, value, required: "", inputmode: "decimal", autocomplete: "off" }));
  const onsubmit = (event) => {
    event.preventDefault();
    const lengths = inputs.map((input) => [input.name, readLength(input)]);
    if (!event.target.reportValidity()) return;
    document.activeElement.blur();
    onSubmit(Object.fromEntries(lengths));
  };
  return html("form", { class: "row", onsubmit },
    inputs.map((input) => html("label", {}, `${fields[input.name][0]} (mm)`, input)),
    html("button", { class: "primary fixed" }, action));
}

function focusFirstField(node) {
  node.querySelector("input")?.focus();
  node.querySelector("input")?.select();
}

/** For a text field's keydown: Enter and Escape leave it, and Shift+Enter starts a line. */
function leaveOnEnter(event) {
  if (event.isComposing || (event.key !== "Escape" && (event.key !== "Enter" || event.shiftKey))) return;
  event.preventDefault();
  event.target.blur();
}
