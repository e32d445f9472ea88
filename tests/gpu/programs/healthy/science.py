"""Statistics, linear algebra and graphs in PyTorch."""

import torch
from torch import distributions, linalg, nn
from torch.nn import functional
from torch_steps import DEVICE, assert_finite, integers, normal, train


def variational_inference():
    model = nn.Linear(8, 8)

    def loss():
        a, b = (functional.softplus(model(normal(16, 8))) + 0.5).chunk(2, 1)
        total = 0
        for kind in (distributions.Normal, distributions.Gamma, distributions.Beta):
            posterior, prior = kind(a, b), kind(torch.ones_like(a), torch.ones_like(b))
            total += distributions.kl_divergence(posterior, prior).mean()
            total += posterior.rsample().mean()
        for each in (
            distributions.Dirichlet(a),
            distributions.StudentT(a + 2, b, b),
            distributions.Poisson(a),
            distributions.Bernoulli(logits=a - b),
            distributions.MultivariateNormal(a, torch.diag_embed(b)),
        ):
            total -= each.log_prob(each.sample()).mean()
        return total

    train(model, loss)


def decompositions():
    for dtype in (torch.float32, torch.float64):
        matrix = normal(24, 24, dtype=dtype, requires_grad=True)
        positive = matrix @ matrix.mT + torch.eye(24, device=DEVICE)
        results = [
            linalg.cholesky(positive),
            linalg.solve(positive, matrix),
            linalg.slogdet(positive).logabsdet,
            linalg.eigh(positive).eigenvalues,
            linalg.qr(matrix).R,
            linalg.svd(matrix).S,
            linalg.matrix_exp(matrix / 8),
        ]
        sum(result.sum() for result in results).backward()
        assert_finite(*results, matrix.grad)


def fourier_operator():
    model = nn.ParameterList([normal(4, 30, 16, 2)])

    def loss():
        spectrum = torch.fft.rfft2(normal(2, 4, 30, 30)) * torch.view_as_complex(model[0])
        return linalg.vector_norm(torch.fft.irfft2(spectrum) - normal(2, 4, 30, 30))

    train(model, loss)


def graph_network():
    """Some nodes have no edges."""
    from torch_geometric import nn as graphs

    layers = [graphs.GCNConv(8, 16), graphs.GATConv(16, 8, 2), graphs.SAGEConv(16, 4, "max")]
    edges, graph_of_node = integers(0, 56, 2, 160), torch.arange(64, device=DEVICE) // 16

    def loss():
        nodes = normal(64, 8)
        for layer in layers:
            nodes = functional.elu(layer(nodes, edges))
        pooled = graphs.global_mean_pool(nodes, graph_of_node)
        return functional.cross_entropy(pooled, integers(0, 4, 4))

    train(nn.ModuleList(layers), loss)


def gaussian_process():
    import gpytorch

    class Process(gpytorch.models.ExactGP):
        def __init__(self, *data):
            super().__init__(*data, gpytorch.likelihoods.GaussianLikelihood())
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(
                gpytorch.kernels.MaternKernel(ard_num_dims=2)
            )

        def forward(self, points):
            return gpytorch.distributions.MultivariateNormal(self.mean(points), self.kernel(points))

    points = normal(48, 2)
    values = points.sum(1).sin()
    model = Process(points, values)
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    train(model, lambda: -evidence(model(points), values))
    with torch.no_grad():
        predicted = model.eval()(normal(8, 2))
        assert_finite(predicted.mean, predicted.stddev)


def neural_ode():
    from torchdiffeq import odeint

    model = nn.Sequential(nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 2))
    times = torch.linspace(0, 1, 4, device=DEVICE)

    def loss():
        return odeint(lambda _, y: model(y), normal(8, 2), times, rtol=1e-3).square().mean()

    train(model, loss)
