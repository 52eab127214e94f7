function varargout = simtune_call(name, varargin)
% Call the user's function. This file has no local functions, so none can be taken for theirs.
    [varargout{1:nargout}] = feval(name, varargin{:});
end
