// Regions within C++ that only the host runs: classes, templates, lambdas, threads and exceptions.
#include <omp.h>

#include <array>
#include <iostream>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

static int wrong;
#define CHECK(...) ((__VA_ARGS__) ? 0 : (std::cout << "line " << __LINE__ << " is wrong\n", wrong++))

const int count = 3;
const double from_the_host = std::stod("1.5");
const char *const raw = R"(
#pragma omp target { "
)";

namespace settings {
double gain = 2;
#pragma omp declare target
double offset = 0;
static int calls;
double shifted(double x) { return calls++, x + offset; }
#pragma omp end declare target
} // namespace settings

class Field {
public:
  explicit Field(std::size_t size) : size_{size}, values_(new double[size]()) {
#pragma omp target enter data map(to : values_[0 : size_])
  }
  ~Field() {
#pragma omp target exit data map(delete : this->values_[0 : size_])
    delete[] values_;
  }
  void fill(double value) {
    auto *values = values_;
    const auto count = size_;
#pragma omp target teams distribute parallel for
    for (std::size_t i = 0; i < count; i++) values[i] = value;
  }
  double sum() const;

private:
  std::size_t size_;
  double *values_;
};

double Field::sum() const {
  double total = 0, *values = values_;
  int size = static_cast<int>(size_);
#pragma omp target teams distribute parallel for reduction(+ : total)
  for (int i = 0; i < size; i++) total += values[i];
  return total;
}

template <class Container> int doubled(const Container &all, int scale) {
  int result = 0, length = all.size();
#pragma omp target map(result)
  result = scale * length;
  return result;
}

struct Grid {
  std::string name;
  std::vector<float> cells;
  int width;
};

static void scale(std::vector<double> &all, const double &factor, double &largest) {
  auto *p = &all[0];
  auto n = all.size();
#pragma omp target teams distribute parallel for map(p[0 : all.size()]) reduction(max : largest) \
    num_teams(all.size() / 2) num_threads(all.size() / 4) if (!all.empty())
  for (decltype(n) i = 0; i < n; i++) largest = std::max(largest, p[i] *= factor);
}

struct Least {
  int value = 1000;
};
#pragma omp declare reduction(smaller : Least : omp_out.value = std::min(omp_out.value, omp_in.value))

int main() {
  Field field(100);
  field.fill(0.5);
  CHECK(field.sum() == 50);
  CHECK(doubled(std::string("four"), 2) == 8 && doubled(std::array<int, count>{}, 3) == 9);

  std::vector<double> all{1, 2, 3, 4, 5, 6, 7, 8};
  double largest = 0;
  scale(all, from_the_host, largest);
  CHECK(largest == 12 && all[0] == 1.5);

  std::vector<std::vector<int>> parts(2, std::vector<int>(10, 1));
  std::vector<std::thread> threads;
  for (int part : {0, 1})
    threads.emplace_back([&parts, part](const int count) {
      auto *p = parts[part].data();
#pragma omp target teams distribute parallel for map(p[0 : 10])
      for (int i = 0; i < 10; i++) p[i] += part + count;
    }, 10);
  for (auto &thread : threads) thread.join();
  CHECK(parts[0][9] == 11 && parts[1][0] == 12);

  Grid grid{"grid", std::vector<float>(4), 4};
  auto owned = std::make_unique<int[]>(1);
  std::map<std::string, int> table{{"a", 5}};
  try {
#pragma omp target data map(tofrom : grid.cells.data()[0 : grid.cells.size()])
    for (const auto &[key, value] : table) {
      auto cells = grid.cells.data();
      auto width = grid.width;
      int *first = owned.get(), copy = value;
#pragma omp target map(first[0 : 1])
      for (int i = 0; i < width; i++) cells[i] = *first = copy * settings::gain * from_the_host;
      if (key == "a") throw std::runtime_error(raw);
    }
  } catch (const std::exception &error) {
    double result = 0;
    settings::offset = 4;
#pragma omp target update to(settings::offset)
    using namespace settings;
#pragma omp target map(result)
    {
      result = shifted(gain) + count;
      result += calls;
    }
    CHECK(result == 10 && std::string(error.what()).size() == 24);
  }
  CHECK(grid.cells[3] == 15 && owned[0] == 15);
  if (auto found = table.find("a"); found != table.end()) {
    int &value = found->second;
#pragma omp target map(value)
    value++;
  }
  CHECK(table["a"] == 6);

  Least least;
  auto search = [&] {
#pragma omp target teams distribute parallel for reduction(smaller : least)
    for (int i = 0; i < 100; i++) least.value = std::min(least.value, i + 7);
  };
  try {
#pragma omp target map(largest)
    largest = 1;
  } catch (...) {
  }
  if (largest == 1)
    for (int step : {1, 2})
#pragma omp target map(largest)
      largest += step;
  else
    wrong++;
  search();
  CHECK(least.value == 7 && largest == 4);
  std::cout << (wrong ? "FAIL" : "PASS") << std::endl;
  return wrong;
}
