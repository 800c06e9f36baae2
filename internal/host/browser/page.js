// This script runs in an isolated world: it shares the page's DOM, but no JavaScript object that the page could change.
// A thrown string is an error for the agent to read.
(() => {
  const registry = (globalThis.errandRefs ??= { refs: new WeakMap(), elements: new Map() });

  const keptTags = /^(a|b|blockquote|br|caption|code|del|em|h[1-6]|hr|i|img|li|ol|pre|s|strong|table|t(body|d|foot|h|head|r)|ul)$/;
  const skippedTags = /^(canvas|datalist|head|noscript|script|style|template|video|audio)$/;
  const controlRoles = /^(button|checkbox|combobox|link|menuitem\w*|option|radio|searchbox|switch|tab|textbox|treeitem)$/;
  const buttonTypes = /^(button|image|reset|submit)$/;
  const pickerTypes = /^(color|date|datetime-local|month|range|time|week)$/;
  const maxDepth = 200;

  const escape = (text) => text.replace(/[&<"]/g, (c) => `&#${c.charCodeAt(0)};`);
  const shorten = (text, limit = 100) => {
    text = (text ?? "").replace(/\s+/g, " ").trim();
    return text.length > limit ? text.slice(0, limit) + "…" : text;
  };

  function childrenOf(element) {
    if (element.localName === "details" && !element.open) return element.querySelectorAll(":scope > summary");
    if (element.localName === "slot" && element.assignedNodes?.().length) return element.assignedNodes();
    if (element.contentDocument?.body) return [element.contentDocument.body];
    return (element.shadowRoot ?? element).childNodes;
  }

  // roleOf returns the role of an element that is a control, or "". Children inherit a pointer cursor, so
  // only the outermost element with that cursor counts as clickable.
  function roleOf(element, pointer) {
    const tag = element.localName;
    if (tag === "input") return buttonTypes.test(element.type) ? "button" : element.type === "text" ? "textbox" : element.type;
    if (tag === "select") return "select";
    if (tag === "textarea" || (element.isContentEditable && !element.parentElement?.isContentEditable)) return "textbox";
    if (controlRoles.test(element.getAttribute("role"))) return element.getAttribute("role");
    if (tag === "a" && element.hasAttribute("href")) return "link";
    if (tag === "button" || tag === "summary") return "button";
    return element.hasAttribute("onclick") || (pointer && !element.control) ? "clickable" : "";
  }

  function nameOf(element) {
    const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
    const labels = [...ids.map((id) => element.getRootNode().getElementById(id)), ...(element.labels ?? [])];
    const ownText = (label) => [...label.childNodes].filter((n) => !n.contains(element)).map((n) => n.textContent).join("");
    const field = element.matches("input, select, textarea") || element.isContentEditable;
    const candidates = [
      element.getAttribute("aria-label"),
      labels.filter(Boolean).map(ownText).join(" "),
      field ? buttonTypes.test(element.type) && (element.value || element.alt || element.type) : element.innerText,
      ...["placeholder", "title", "alt", "name"].map((key) => element.getAttribute(key)),
      element.querySelector("img[alt]")?.alt,
    ];
    return candidates.map((text) => shorten(text || "")).find(Boolean) ?? "";
  }

  function describe(element, ref, role) {
    const control = { ref, role, name: nameOf(element), states: [] };
    if (element.localName === "select") {
      control.value = [...element.selectedOptions].map((o) => shorten(o.label)).join(", ");
      control.options = [...element.options].map((o) => shorten(o.label));
    } else if (role === "password") {
      if (element.value) control.states.push("filled");
    } else if (element.matches("input, textarea") && !/^(button|checkbox|radio)$/.test(role)) {
      control.value = element.value;
    }
    if (element.checked === true || element.ariaChecked === "true") control.states.push("checked");
    if (element.ariaSelected === "true") control.states.push("selected");
    if (element.ariaExpanded === "true") control.states.push("expanded");
    if (element.matches(":disabled")) control.states.push("disabled");
    return control;
  }

  // waitForStableDOM resolves when the document has stopped changing, or after a second.
  const waitForStableDOM = () =>
    new Promise((resolve) => {
      const done = () => (observer.disconnect(), resolve());
      let timer = setTimeout(done, 100);
      const observer = new MutationObserver(() => (clearTimeout(timer), (timer = setTimeout(done, 200))));
      observer.observe(document, { subtree: true, childList: true, characterData: true });
      setTimeout(done, 1000);
    });

  // snapshot returns what is visible as simple HTML, with a ref after each control.
  async function snapshot(refs, limit) {
    await waitForStableDOM();
    const parts = [], controls = [];
    let size = 0;
    const emit = (text) => (parts.push(text), (size += text.length));

    function visit(node, outer, depth) {
      if (size > limit) return;
      if (node.nodeType === Node.TEXT_NODE && outer.visibility === "visible") {
        const text = escape(node.data);
        emit(outer.whiteSpaceCollapse.startsWith("preserve") ? text.replaceAll("\n", "<br>") : text);
      }
      if (node.nodeType !== Node.ELEMENT_NODE || skippedTags.test(node.localName)) return;
      const style = getComputedStyle(node), name = node.localName;
      if (style.display === "none") return;
      if (name === "iframe" && !node.contentDocument) return emit(`<p><a href="${escape(node.src)}">Frame: ${escape(shorten(node.title || node.src))}</a></p>`);

      const role = style.visibility === "visible" && roleOf(node, style.cursor === "pointer" && outer.cursor !== "pointer");
      let mark = "";
      if (role) {
        if (!registry.refs.has(node)) registry.refs.set(node, `e${++refs}`);
        const ref = registry.refs.get(node);
        registry.elements.set(ref, new WeakRef(node));
        controls.push(describe(node, ref, role));
        size += JSON.stringify(controls.at(-1)).length;
        mark = ` {${ref}} `;
      }
      if (name === "select" || name === "textarea") return emit(mark);

      const tag = depth > maxDepth ? "" : keptTags.test(name) ? name : /^(inline|contents)/.test(style.display) ? "" : "div";
      const attributes = ["href", "src", "alt", "colspan", "rowspan", "start"]
        .filter((key) => tag && node.hasAttribute(key))
        .map((key) => [key, typeof node[key] === "string" ? node[key] : node.getAttribute(key)])
        .filter(([, value]) => !value.startsWith("data:"))
        .map(([key, value]) => ` ${key}="${escape(value)}"`);
      if (tag) emit(`<${tag}${attributes.join("")}>`);
      for (const child of childrenOf(node)) visit(child, style, depth + (tag ? 1 : 0));
      const end = tag && !/^(br|hr|img)$/.test(tag) ? `</${tag}>` : "";
      emit(tag === "a" ? end + mark : mark + end);
    }

    const mediaType = document.contentType;
    if (mediaType.includes("html")) visit(document.documentElement ?? document, {}, 0);
    else if (mediaType.includes("xml")) emit(document.getElementById("webkit-xml-viewer-source-xml")?.innerHTML ?? document.documentElement.outerHTML);
    else emit(document.querySelector("body > pre")?.textContent ?? "");
    if (size > limit) return { tooLarge: true, refs };
    return { url: location.href, title: document.title, mediaType, content: parts.join(""), controls, refs };
  }

  function find(target) {
    const ref = /^[\s{[]*(e\d+)[\s}\]]*$/.exec(target)?.[1];
    let element = registry.elements.get(ref)?.deref();
    try {
      if (!ref) element = [...document.querySelectorAll(target)].find((e) => e.checkVisibility());
    } catch {
      // The target is not a valid selector, which is reported below.
    }
    if (!element?.isConnected) throw `${target} is not on the page; read it again, and use one of its refs`;
    if (element.matches(":disabled")) throw `${target} is disabled`;
    element.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
    return element;
  }

  // clickPoint returns the point in the window at which a click would reach a target.
  function clickPoint(target) {
    const element = find(target);
    const containsNode = (outer, inner) => !!inner && (inner === outer || containsNode(outer, inner.assignedSlot ?? inner.parentNode ?? inner.host));
    const clickables = [element, ...(element.labels ?? [])];
    let cover;
    for (const box of clickables.flatMap((clickable) => [...clickable.getClientRects(), ...(clickable.firstElementChild?.getClientRects() ?? [])])) {
      let x = box.left + box.width / 2, y = box.top + box.height / 2;
      const hit = element.getRootNode().elementFromPoint(x, y);
      if (!clickables.some((clickable) => containsNode(clickable, hit))) {
        cover ??= hit;
        continue;
      }
      for (let frame = element; (frame = frame.ownerDocument.defaultView.frameElement); ) {
        const edge = frame.getBoundingClientRect(), style = getComputedStyle(frame);
        x += edge.left + frame.clientLeft + parseFloat(style.paddingLeft);
        y += edge.top + frame.clientTop + parseFloat(style.paddingTop);
      }
      return { x, y, scheme: hit.closest("a[href]")?.protocol?.slice(0, -1) };
    }
    throw cover ? `${target} is covered by a ${cover.localName} ("${shorten(cover.innerText)}"); deal with that first` : `${target} is out of sight`;
  }

  // prepareInput focuses a target. It sets the value of a list or a picker itself, and returns true if the
  // caller must type the text.
  function prepareInput(target, text) {
    const element = find(target);
    const field = element.matches("input, textarea") && !buttonTypes.test(element.type) && !/^(checkbox|file|radio)$/.test(element.type);
    if (!field && element.localName !== "select" && !element.isContentEditable) throw `${target} takes no text; click it instead`;
    if (element.readOnly) throw `${target} is read-only`;
    element.focus();
    if (element.localName === "select") {
      const options = [...element.options].filter((o) => !o.disabled);
      const option = options.find((o) => shorten(o.label) === shorten(text)) ?? options.find((o) => o.value === text);
      if (!option) throw `${target} has no option "${shorten(text)}"`;
      element.selectedIndex = option.index;
    } else if (pickerTypes.test(element.type)) {
      const before = element.value;
      element.value = text;
      if (text && !element.value) {
        element.value = before;
        throw `${target} wants a ${element.type} in ISO 8601 form, as in 2030-12-31 or 23:59`;
      }
    } else {
      if (!element.getRootNode().activeElement?.contains(element)) throw `${target} does not take the focus; something may be in front of it`;
      if (field) element.select();
      else element.ownerDocument.getSelection().selectAllChildren(element);
      return true;
    }
    for (const type of ["input", "change"]) element.dispatchEvent(new Event(type, { bubbles: true }));
    return false;
  }

  return { snapshot, clickPoint, prepareInput };
})()
