"""The use cases that manage galleries."""

from collections.abc import Callable, Collection
from dataclasses import replace

from biomux.engine.plugins.bundles import install_bundle
from biomux.engine.plugins.components import Components
from biomux.search.indexes import Indexes
from biomux.storage.store import Store
from biomux.storage.values import Gallery, Policy


class GalleryManager:
    def __init__(self, components: Components, store: Store, indexes: Indexes) -> None:
        self._components = components
        self._store = store
        self._indexes = indexes

    def create(self, name: str, policy: Policy) -> Gallery:
        if policy.bundle:
            policy = replace(policy, bundle=install_bundle(self._components, policy.bundle))
        return self._store.galleries.create(name, self._checked(policy))

    def get(self, name: str) -> Gallery:
        return self._store.galleries.get(name)

    def page(self, after: str = "", size: int | None = None, among: Collection[str] = ()) -> list[Gallery]:
        return self._store.galleries.page(after, size, among)

    def update(self, name: str, change: Callable[[Policy], Policy]) -> Gallery:
        return self._store.galleries.update(
            name, lambda old: replace(old, policy=self._checked(change(old.policy)))
        )

    def delete(self, name: str, *, force: bool) -> None:
        self._indexes.erase(self._store.delete_gallery(name, force=force))

    def _checked(self, policy: Policy) -> Policy:
        self._components.fuser(policy.fuser)
        for trait in set(policy.required_traits) - self._components.plugins.extractors.keys():
            self._components.extractor(trait)  # raises the error that lists the traits
        return policy
