"""The torch side of the parts. Only a part's `fit` imports these modules."""
