// Data in std::vector, a slice on each device, and iostream on the host.
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <vector>

namespace orbit {
struct Body {
  double x, y;
};

constexpr double softening = 0.25;

inline double radius(const Body &body) { return std::sqrt(body.x * body.x + body.y * body.y); }

inline double potential(const Body &body) { return -1 / std::max(radius(body), softening); }
} // namespace orbit

int main() {
  std::vector<orbit::Body> bodies(10000);
  for (std::size_t i = 0; i < bodies.size(); i++) bodies[i] = {std::cos(i) * i / 100, std::sin(i) * i / 50};
  std::vector<double> energies(bodies.size());

  const int devices = std::max(omp_get_num_devices(), 1);
  const auto *body = bodies.data();
  auto *energy = energies.data();
  for (int device = 0; device < devices; device++) {
    const auto first = bodies.size() * device / devices, end = bodies.size() * (device + 1) / devices;
#pragma omp target teams distribute parallel for device(device) nowait \
    map(to : body[first : end - first]) map(from : energy[first : end - first])
    for (auto i = first; i < end; i++) energy[i] = potential(body[i]);
  }
#pragma omp taskwait

  const auto is_right = [](const auto &body, double energy) { return std::abs(potential(body) - energy) < 1e-12; };
  const bool agrees = std::equal(bodies.begin(), bodies.end(), energies.begin(), is_right);
  std::cout << "energy " << std::accumulate(energies.begin(), energies.end(), 0.0) << " from " << devices << " devices\n"
            << (agrees ? "PASS" : "FAIL") << std::endl;
  return !agrees;
}
